#include "land/keyed/live_rows.h"

#include <algorithm>
#include <limits>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "base/workers.h"

namespace streammill::land {
namespace {

/// Whether the head descends from `earlier` by commits that delete no row.
bool keeps_rows_of(const lake::Metadata& table, lake::SnapshotId earlier) {
  const lake::Snapshot* at = table.head();
  for (std::size_t left = table.snapshots.size(); at != nullptr && left > 0; --left) {
    if (!at->parent || !deletes_no_row(*at)) return false;
    if (*at->parent == earlier) return true;
    at = table.snapshot(*at->parent);
  }
  return false;
}

/// At least this many rows of the files are live.
std::size_t least_live_rows(std::span<const lake::FileTask> tasks) {
  std::int64_t rows = 0;
  std::set<std::string_view> counted;
  for (const lake::FileTask& task : tasks) {
    rows += task.data->file.rows;
    for (const lake::LiveFile& deletes : task.deletes) {
      if (counted.insert(deletes->file.path).second) rows -= deletes->file.rows;
    }
  }
  return static_cast<std::size_t>(std::max<std::int64_t>(rows, 0));
}

/// Some of a file's rows.
struct HashedRows {
  std::vector<KeyHash> keys;
  std::vector<std::int64_t> positions;
};

}  // namespace

bool deletes_no_row(const lake::Snapshot& snapshot) {
  const auto operation = snapshot.summary.find("operation");
  return operation != snapshot.summary.end() &&
         (operation->second == "replace" || operation->second == "append");
}

void LiveRows::move_to_head(lake::Table& table, const KeyColumns& key, Call& call) {
  const lake::Metadata& metadata = table.metadata();
  Version head{.table = metadata.uuid, .key = key.signature()};
  if (metadata.head() != nullptr) head.snapshot = metadata.head()->id;
  if (version_ == head) return;

  const std::optional<Version> was = std::exchange(version_, std::nullopt);
  const bool can_follow = was && was->table == head.table && was->key == head.key &&
                          was->snapshot && keeps_rows_of(metadata, *was->snapshot);
  if (!can_follow || !read_new_files(table, key, call)) {
    clear();
    read_new_files(table, key, call);
  }
  version_ = std::move(head);
}

void LiveRows::apply(const KeyChanges& changes, lake::SnapshotId snapshot) {
  std::optional<Version> version = std::exchange(version_, std::nullopt);
  if (!version) return;
  index_.for_each(changes.erased, [&](std::size_t at) {
    release(changes.erased[at], index_.erase(changes.erased[at]));
  });
  for (const KeyChanges::File& added : changes.added) {
    const std::uint32_t number = add_file(added.file);
    files_[number].rows = added.file.rows;
    index_.for_each(added.keys, [&](std::size_t row) {
      const RowPlace place{.file = number, .row = static_cast<std::uint32_t>(row)};
      release(added.keys[row], index_.put(added.keys[row], place));
    });
  }
  version->snapshot = snapshot;
  version_ = std::move(version);
}

void LiveRows::clear() { *this = {}; }

std::vector<RowPlace> LiveRows::find_all(std::span<const KeyHash> keys) const {
  std::vector<RowPlace> places;
  index_.for_each(keys, [&](std::size_t at) {
    if (const auto place = index_.find(keys[at])) places.push_back(*place);
    if (const auto more = repeats_.find(keys[at]); more != repeats_.end())
      places.insert(places.end(), more->second.begin(), more->second.end());
  });
  std::ranges::sort(places, {},
                    [](RowPlace place) { return (std::uint64_t{place.file} << 32U) | place.row; });
  return places;
}

std::size_t LiveRows::bytes() const {
  std::size_t bytes = index_.bytes() + (files_.capacity() * sizeof(File));
  for (const auto& [path, number] : numbers_) bytes += sizeof(lake::Entry) + (2 * path.size());
  for (const auto& repeat : repeats_)
    bytes += sizeof repeat + (repeat.second.capacity() * sizeof(RowPlace));
  return bytes;
}

bool LiveRows::read_new_files(lake::Table& table, const KeyColumns& key, Call& call) {
  for (File& file : files_) file.is_gone = file.entry != nullptr;
  const auto is_new = [&](const lake::DataFile& file) {
    const auto known = numbers_.find(file.path);
    if (known != numbers_.end()) files_[known->second].is_gone = false;
    return known == numbers_.end();
  };
  const std::vector<lake::FileTask> tasks =
      lake::plan_scan(table, table.metadata().head(), is_new, call);
  drop_gone_repeats();
  index_.reserve(least_live_rows(tasks));
  for (const lake::FileTask& task : tasks) read_file(table, task, key, call);
  return drop_gone_files();
}

void LiveRows::read_file(lake::Table& table, const lake::FileTask& task, const KeyColumns& key,
                         Call& call) {
  const std::uint32_t number = add_file(task.data->file);
  lake::FileReader reader(table, task, key.schema(), call);
  OrderedTasks<HashedRows> hashing;
  for (bool is_read = false; !is_read || !hashing.empty();) {
    if (!is_read && !hashing.full()) {
      auto read = reader.next(call);
      is_read = !read.batch;
      if (is_read) continue;
      hashing.submit([&key, read = std::move(read)]() mutable {
        return HashedRows{.keys = key.hashes(*read.batch), .positions = std::move(read.positions)};
      });
      continue;
    }
    const HashedRows rows = hashing.take(call);
    const std::vector<KeyHash>& keys = rows.keys;
    index_.for_each(keys, [&](std::size_t at) {
      if (!keys[at]) return;
      ++files_[number].rows;
      const auto other = index_.put(
          keys[at], {.file = number, .row = static_cast<std::uint32_t>(rows.positions[at])});
      if (!other) return;
      if (files_[other->file].is_gone) {
        --files_[other->file].rows;
      } else {
        repeats_[keys[at]].push_back(*other);
      }
    });
  }
}

std::uint32_t LiveRows::add_file(const lake::DataFile& file) {
  if (std::cmp_greater(file.rows, std::numeric_limits<std::uint32_t>::max())) {
    throw Error(ErrorCode::unsupported_table,
                fmt("{} has {}, which is too many for a file of a keyed table. Rewrite it as "
                    "smaller files.",
                    printable(file.path), counted(file.rows, "row")));
  }
  if (free_numbers_.empty()) {
    free_numbers_.push_back(static_cast<std::uint32_t>(files_.size()));
    files_.emplace_back();
  }
  const std::uint32_t number = free_numbers_.back();
  free_numbers_.pop_back();
  // A copy, since an entry of the table's would keep its whole manifest in memory.
  lake::Entry entry{.file = file};
  entry.file.stats.clear();
  files_[number] = {.entry = std::make_shared<const lake::Entry>(std::move(entry))};
  numbers_[file.path] = number;
  return number;
}

bool LiveRows::drop_gone_files() {
  for (std::uint32_t number = 0; number < files_.size(); ++number) {
    File& file = files_[number];
    if (!file.is_gone) continue;
    if (file.rows > 0) return false;
    numbers_.erase(file.entry->file.path);
    file = {};
    free_numbers_.push_back(number);
  }
  return true;
}

void LiveRows::drop_gone_repeats() {
  const auto is_gone = [&](RowPlace place) { return files_[place.file].is_gone; };
  for (auto& [key, places] : repeats_) {
    for (const RowPlace place : places) {
      if (is_gone(place)) --files_[place.file].rows;
    }
    std::erase_if(places, is_gone);
  }
  std::erase_if(repeats_, [](const auto& repeat) { return repeat.second.empty(); });
}

void LiveRows::release(const KeyHash& key, std::optional<RowPlace> place) {
  if (!place) return;
  --files_[place->file].rows;
  if (const auto more = repeats_.find(key); more != repeats_.end()) {
    for (const RowPlace repeat : more->second) --files_[repeat.file].rows;
    repeats_.erase(more);
  }
}

}  // namespace streammill::land

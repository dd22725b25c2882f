#include "lake/maintenance/expiry.h"

#include <algorithm>
#include <charconv>
#include <deque>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>
#include <ranges>
#include <set>
#include <utility>

#include "lake/commit.h"
#include "lake/maintenance/deletion_lists.h"

namespace streammill::lake {
namespace {

using std::chrono::hours;

constexpr std::int64_t recent_snapshots = 100;
constexpr auto hourly_span = std::chrono::weeks(1);
constexpr std::int64_t least_expired = 20;
constexpr std::size_t most_expired = 100;
/// A reader of a snapshot that has just expired has this long to finish.
constexpr auto grace = hours(1);

/// One of Iceberg's limits on expiry, as set on `main` or else on the table. 0 if on neither.
std::int64_t retention(const Metadata& table, const std::string& name) {
  const nlohmann::json::json_pointer on_main("/refs/main/" + name);
  const std::string text = table.rest && table.rest->contains(on_main)
                               ? table.rest->at(on_main).dump()
                               : table.property("history.expire." + name);
  std::int64_t number = 0;
  std::from_chars(text.data(), std::to_address(text.end()), number);
  return number;
}

std::set<SnapshotId> on_other_branches(const Metadata& table) {
  std::set<SnapshotId> found;
  for (const auto& [name, ref] : table.refs) {
    if (ref.is_tag || name == "main") continue;
    const Snapshot* next = table.snapshot(ref.snapshot);
    while (next != nullptr && found.insert(next->id).second) {
      next = next->parent ? table.snapshot(*next->parent) : nullptr;
    }
  }
  return found;
}

class ExpiryChore final : public Chore {
 public:
  explicit ExpiryChore(std::shared_ptr<References> references)
      : references_(std::move(references)) {}

  bool step(Table& table, NextLook& look, Call& call) override {
    if (!look.is_due(table) || batch(table, look).empty()) return false;
    // A REST catalog compares only the head, and would let a tag that is new to us go.
    table.refresh(call);
    const std::vector<Snapshot> snapshots = batch(table, look);
    if (snapshots.empty()) return false;

    Update update;
    for (const Snapshot& snapshot : snapshots) update.expired.insert(snapshot.id);
    const Clock& clock = *table.lake().clock;
    Effort effort(clock);
    if (!references_->cover(table, update.expired, effort, call)) return true;
    const std::vector<std::string> files = files_of(table, snapshots, *references_, call);
    const std::string list = write_deletion_list(table, files, clock.now() + grace, call);
    try {
      table.update(update, call);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::commit_conflict || error.code() == ErrorCode::storage) {
        discard_paths(table, {&list, 1});
      }
      throw;
    }
    return true;
  }

 private:
  /// Puts `look` off if there are too few.
  static std::vector<Snapshot> batch(const Table& table, NextLook& look) {
    std::vector<Snapshot> snapshots;
    if (collects_garbage(table.metadata())) {
      snapshots = expirable_snapshots(table.metadata(), table.lake().clock->now());
    }
    if (std::ssize(snapshots) < least_expired) {
      look.put_off(table, least_expired - std::ssize(snapshots), hours(1));
      return {};
    }
    snapshots.resize(std::min(snapshots.size(), most_expired));
    return snapshots;
  }

  std::shared_ptr<References> references_;
};

class DeletionChore final : public Chore {
 public:
  explicit DeletionChore(std::shared_ptr<References> references)
      : references_(std::move(references)) {}

  bool step(Table& table, NextLook& look, Call& call) override {
    if (due_.empty() && look.is_due(table)) find_due(table, look, call);
    if (due_.empty()) return false;

    table.refresh(call);
    if (!collects_garbage(table.metadata())) {
      due_.clear();
      files_.reset();
      return false;
    }
    Effort effort(*table.lake().clock);
    if (!references_->cover(table, {}, effort, call)) return true;
    do {
      call.check();
      delete_one(table, call);
      effort.spend(Effort::file_rows);
    } while (!due_.empty() && !effort.is_spent());
    return true;
  }

 private:
  static constexpr auto pause = std::chrono::minutes(1);

  void find_due(const Table& table, NextLook& look, Call& call) {
    look.put_off(table, std::numeric_limits<std::int32_t>::max(), pause);
    if (!collects_garbage(table.metadata()) || expired_count(table.metadata()) == 0) return;
    const TimePoint now = table.lake().clock->now();
    for (DeletionList& list : deletion_lists(table, call)) {
      if (list.due <= now) due_.push_back(std::move(list.path));
    }
  }

  /// A list goes after its files, so that a crash forgets none.
  void delete_one(const Table& table, Call& call) {
    if (!files_) files_ = read_deletion_list(table, due_.front(), call);
    if (files_->empty()) {
      table.lake().files->remove(due_.front(), call);
      due_.pop_front();
      files_.reset();
      return;
    }
    if (!references_->contains(files_->back())) table.lake().files->remove(files_->back(), call);
    files_->pop_back();
  }

  std::shared_ptr<References> references_;
  std::deque<std::string> due_;
  /// What is left of the first list, once it is read.
  std::optional<std::vector<std::string>> files_;
};

}  // namespace

std::vector<Snapshot> expirable_snapshots(const Metadata& table, TimePoint now) {
  const std::set<SnapshotId> branched = on_other_branches(table);
  std::set<SnapshotId> named;
  for (const auto& [name, ref] : table.refs) named.insert(ref.snapshot);

  const std::int64_t recent = std::max(recent_snapshots, retention(table, "min-snapshots-to-keep"));
  const Duration span(retention(table, "max-snapshot-age-ms"));

  std::vector<Snapshot> expirable;
  std::int64_t newer = 0;
  std::set<std::chrono::sys_time<hours>> hours_kept;
  for (const Snapshot& snapshot : std::views::reverse(table.snapshots)) {
    if (branched.contains(snapshot.id)) continue;
    const Duration age = std::max(now - snapshot.time, Duration::zero());
    // Another engine has staged it, and may yet publish it.
    if (snapshot.summary.contains("wap.id") && age < hourly_span) continue;
    const bool is_recent = newer++ < recent || age < span;
    const bool is_hourly =
        age < hourly_span && hours_kept.insert(std::chrono::floor<hours>(snapshot.time)).second;
    if (!is_recent && !is_hourly && !named.contains(snapshot.id)) expirable.push_back(snapshot);
  }
  std::ranges::reverse(expirable);
  return expirable;
}

std::unique_ptr<Chore> expiry_chore(std::shared_ptr<References> references) {
  return std::make_unique<ExpiryChore>(std::move(references));
}

std::unique_ptr<Chore> deletion_chore(std::shared_ptr<References> references) {
  return std::make_unique<DeletionChore>(std::move(references));
}

}  // namespace streammill::lake

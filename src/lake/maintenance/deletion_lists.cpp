#include "lake/maintenance/deletion_lists.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <optional>

#include "base/numbers.h"
#include "base/text.h"
#include "lake/maintenance/references.h"

namespace streammill::lake {
namespace {

constexpr std::string_view suffix = ".v1.txt";

std::string folder_of(const Metadata& table) {
  std::string uuid = table.uuid;
  std::erase_if(uuid, [](unsigned char letter) { return std::isxdigit(letter) == 0; });
  return fmt("{}/metadata/expired-{}", table.location, uuid);
}

}  // namespace

std::int64_t expired_count(const Metadata& table) {
  const auto numbered = std::ranges::count_if(
      table.snapshots, [](const Snapshot& snapshot) { return snapshot.sequence > 0; });
  return std::max<std::int64_t>(table.last_sequence - numbered, 0);
}

std::string write_deletion_list(const Table& table, std::span<const std::string> files,
                                TimePoint due, Call& call) {
  const Metadata& metadata = table.metadata();
  std::string text;
  for (const std::string& file : files) {
    const auto line = path_within(metadata, file);
    if (line && line->find('\n') == std::string::npos) text.append(*line).push_back('\n');
  }
  std::string path = fmt("{}/{:015}-{}-{}{}", folder_of(metadata), due.time_since_epoch().count(),
                         expired_count(metadata), new_uuid(), suffix);
  table.lake().files->write(path, text, call);
  table.lake().files->sync({&path, 1}, call);
  return path;
}

std::vector<DeletionList> deletion_lists(const Table& table, Call& call) {
  const std::string folder = folder_of(table.metadata());
  // Lists with one count are attempts at one expiry. Nothing shows which of them was committed, so
  // all wait for the last.
  std::map<std::int64_t, std::vector<DeletionList>> attempts;
  for (const std::string& path : table.lake().files->list(folder, call)) {
    const std::vector<std::string> parts = split(path.substr(folder.size() + 1), '-');
    if (!path.ends_with(suffix) || parts.size() < 3) continue;
    const auto due = to_number<std::int64_t>(parts[0]);
    const auto count = to_number<std::int64_t>(parts[1]);
    if (due && count) attempts[*count].push_back({.path = path, .due = TimePoint(Duration(*due))});
  }
  std::vector<DeletionList> lists;
  for (const auto& [count, tried] : attempts) {
    const TimePoint due = std::ranges::max(tried, {}, &DeletionList::due).due;
    for (const DeletionList& list : tried) lists.push_back({.path = list.path, .due = due});
  }
  std::ranges::stable_sort(lists, {}, &DeletionList::due);
  return lists;
}

std::vector<std::string> read_deletion_list(const Table& table, const std::string& path,
                                            Call& call) {
  std::shared_ptr<arrow::Buffer> bytes;
  try {
    bytes = table.lake().files->read(path, std::nullopt, call);
  } catch (const MissingFile&) {
    return {};
  }
  const std::string_view text(*bytes);
  std::vector<std::string> files;
  for (const std::string& line : split(text.substr(0, text.rfind('\n') + 1), '\n')) {
    std::string file = fmt("{}/{}", table.metadata().location, line);
    if (path_within(table.metadata(), file)) files.push_back(std::move(file));
  }
  return files;
}

}  // namespace streammill::lake

#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "lake/scan.h"

namespace streammill::lake {

/// The files of a table's head, and how much of each still counts.
struct Survey {
  struct Rows {
    /// Its deletes are just those that name it.
    FileTask task;
    std::int64_t dead = 0;

    [[nodiscard]] const DataFile& file() const { return task.data->file; }
  };

  struct DeleteFile {
    LiveFile entry;
    /// Its positions in files that are live.
    std::int64_t live = 0;
  };

  /// Each list is oldest first.
  struct PartitionFiles {
    std::vector<Rows> data;
    std::vector<DeleteFile> deletes;
  };

  std::int64_t files = 0;
  /// Another engine left something that a rewrite would get wrong, such as equality deletes. There
  /// are then no partitions.
  bool is_foreign = false;
  std::vector<PartitionFiles> partitions;
  /// By path, a data file's index among the partitions and then within its own.
  std::unordered_map<std::string_view, std::pair<std::size_t, std::size_t>> places;

  /// Null unless that data file is live.
  [[nodiscard]] const Rows* find(std::string_view path) const;
};

/// Reads each delete file once, however often it surveys. Not thread-safe.
class Surveyor {
 public:
  Survey survey(Table& table, Call& call);

 private:
  /// Data files' paths, each with a number of positions.
  using Counts = std::vector<std::pair<std::string, std::int64_t>>;

  const Counts& counts_of(Table& table, const DataFile& delete_file, Call& call);
  /// False if a delete names a live file that it does not apply to.
  bool count_dead(Table& table, Survey& survey, Call& call);

  std::map<std::string, Counts, std::less<>> counts_;
};

}  // namespace streammill::lake

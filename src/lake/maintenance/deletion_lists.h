#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "lake/table.h"

/// What expired snapshots left behind, until it is time to delete it. This is a stored format.
///
/// A list is LOCATION/metadata/expired-TABLE_UUID/DUE-EXPIRED-UUID.v1.txt. DUE is in milliseconds
/// since 1970, and EXPIRED is how many snapshots the table had lost before. Each line is a path
/// from the location, and counts only if it ends in a newline. Lists of other versions are left
/// alone.
namespace streammill::lake {

struct DeletionList {
  std::string path;
  TimePoint due;
};

/// How many snapshots the table has lost.
[[nodiscard]] std::int64_t expired_count(const Metadata& table);

/// Syncs it and returns its path. It leaves out what is not within the table's location.
std::string write_deletion_list(const Table& table, std::span<const std::string> files,
                                TimePoint due, Call& call);

/// Soonest first.
std::vector<DeletionList> deletion_lists(const Table& table, Call& call);

/// All are within the table's location. None if the list is gone.
std::vector<std::string> read_deletion_list(const Table& table, const std::string& path,
                                            Call& call);

}  // namespace streammill::lake

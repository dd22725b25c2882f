#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lake/catalog.h"

namespace streammill::lake {

struct TableWrite {
  /// Replaces the rows, and those columns that the frame lacks or does not fit.
  bool overwrite = false;
  /// Terms of PartitionSpec::parse(). A table that exists must have the same.
  std::optional<std::vector<std::string>> partition_by;
  /// These two become the table's.
  std::optional<Duration> max_age;
  std::optional<std::string> event_time;
};

struct TableWritten {
  std::int64_t rows = 0;
  /// The sequence number of the new snapshot, if there was need of one.
  std::optional<std::int64_t> version;
  std::vector<std::string> warnings;
};

/// Writes a frame in one commit, making the table or widening its columns as needed. Throws
/// invalid_argument, having changed nothing, for a value that does not fit.
TableWritten write_table(const Lake& lake, const TableName& name, const arrow::Table& frame,
                         const TableWrite& options, Call& call);

}  // namespace streammill::lake

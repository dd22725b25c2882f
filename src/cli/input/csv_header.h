#pragma once

#include <string>
#include <vector>

#include "cli/input/csv_records.h"
#include "cli/input/input.h"

namespace streammill::cli {

struct CsvHeader {
  CsvRecord record;
  /// The records after it.
  CsvRecords body;
  /// The lines above it that are not blank, such as a title.
  std::vector<std::int64_t> skipped_lines;
};

/// Finds the delimiter and the header, as far as the options leave them open.
CsvHeader find_header(const InputText& file, const CsvOptions& options);

}  // namespace streammill::cli

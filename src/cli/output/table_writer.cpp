#include "cli/output/table_writer.h"

#include <arrow/record_batch.h>

#include "base/arrow_status.h"

namespace streammill::cli {

void TableWriter::write_all(arrow::RecordBatchReader& batches) {
  while (const auto batch = unwrap(batches.Next())) write(*batch);
  finish();
}

}  // namespace streammill::cli

#include "read/table.h"

#include <arrow/record_batch.h>
#include <arrow/table.h>

#include <utility>

#include "base/arrow_status.h"
#include "codec/layout.h"

namespace streammill {

void TableBuilder::drain(Chunks& chunks, Call& call) {
  while (std::optional<Decoded> decoded = chunks.next(call)) {
    findings_.include(decoded->chunk.findings);
    chunks_.emplace_back(std::move(decoded->chunk)).findings.payload = {};
  }
}

TableBuilder::Result TableBuilder::finish(const DecodeOptions& options, Call& call) {
  const Layout layout(std::move(findings_), options);
  OrderedTasks<std::shared_ptr<arrow::RecordBatch>> finishing;
  for (Chunk& chunk : chunks_) {
    finishing.submit([&layout, &chunk] { return layout.finish(std::move(chunk)); });
  }
  arrow::RecordBatchVector batches;
  while (!finishing.empty()) batches.push_back(finishing.take(call));
  return {unwrap(arrow::Table::FromRecordBatches(layout.schema(), batches)), layout.warnings()};
}

}  // namespace streammill

#include "read/table_builder.h"

#include <arrow/record_batch.h>
#include <arrow/table.h>

#include <utility>

#include "base/arrow_status.h"
#include "base/text.h"
#include "codec/layout.h"

namespace streammill {

void TableBuilder::add(MessageBatch batch, Call& call) {
  while (decoding_.full()) collect_one(call);
  decoding_.submit([this, input = std::move(batch)] {
    return Chunk::decode(topic_, input.messages, options_, budget_);
  });
}

void TableBuilder::collect_one(Call& call) {
  Chunk& chunk = chunks_.emplace_back(decoding_.take(call));
  findings_.include(chunk.findings);
  chunk.findings.payload = {};
}

ReadResult TableBuilder::finish(Call& call) && {
  while (!decoding_.empty()) collect_one(call);
  // Some libraries cannot take a table with no batch at all.
  if (chunks_.empty()) chunks_.push_back(Chunk::decode(topic_, {}, options_, budget_));

  const Layout layout(std::move(findings_), options_);
  OrderedTasks<std::shared_ptr<arrow::RecordBatch>> finishing;
  for (Chunk& chunk : chunks_) {
    finishing.submit([&layout, &chunk] { return layout.finish(std::move(chunk)); });
  }
  arrow::RecordBatchVector batches;
  while (!finishing.empty()) batches.push_back(finishing.take(call));
  return {.table = unwrap(arrow::Table::FromRecordBatches(layout.schema(), batches)),
          .warning = join(layout.warnings(), " ")};
}

}  // namespace streammill

#include "land/trial.h"

#include <arrow/record_batch.h>
#include <arrow/table.h>

#include <map>

#include "base/arrow_status.h"
#include "base/text.h"
#include "codec/typed/payload_encoder.h"
#include "message/batch.h"

namespace streammill::land {
namespace {

std::string_view encoded(std::string_view record, const Encoding& encoding, Bytes& out,
                         Call& call) {
  const auto text = [record](std::int64_t /*row*/, Bytes& /*scratch*/) { return record; };
  return PayloadEncoder(encoding, text, 1, TextKind::objects, call).encode(0, out);
}

MessageBatch to_batch(const PipelineSpec& spec, std::span<const TrialMessage> messages,
                      Call& call) {
  const Encoding encoding{.schema = spec.decode.schema};
  const bool is_binary = encoding.schema && encoding.schema->codec;
  Bytes scratch = Bytes::unlimited();
  BatchBuilder builder(scratch.budget());
  std::map<PartitionId, std::int64_t> offsets;
  for (std::size_t number = 0; number < messages.size(); ++number) {
    const TrialMessage& message = messages[number];
    try {
      builder.append({.partition = message.partition,
                      .offset = offsets[message.partition]++,
                      .timestamp_ms = message.timestamp_ms,
                      .key = message.key,
                      .value = is_binary && message.is_record
                                   ? encoded(*message.value, encoding, scratch, call)
                                   : message.value,
                      .headers = message.headers});
    } catch (const Error& error) {
      throw Error(error.code(),
                  fmt("message {} could not be in the topic: {}", number, error.what()));
    }
  }
  return builder.take();
}

}  // namespace

Trial decode_trial(const PipelineSpec& spec, std::span<const TrialMessage> messages, Call& call) {
  const MessageBatch batch = to_batch(spec, messages, call);
  Changes changes = decode_changes(spec, {}, batch.messages, call);
  arrow::RecordBatchVector batches;
  for (const ChangeGroup& group : changes.groups) {
    if (group.rows->num_rows() > 0) batches.push_back(group.rows);
  }
  return {.rows = batches.empty() ? nullptr : unwrap(arrow::Table::FromRecordBatches(batches)),
          .rejections = std::move(changes.rejections),
          .warnings = std::move(changes.warnings)};
}

}  // namespace streammill::land

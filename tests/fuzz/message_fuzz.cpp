// Instruments: codec/builders codec/chunk codec/layout codec/json/column* codec/json/fields
// Instruments: codec/json/decimal_text
// Instruments: codec/json/forms codec/json/parser codec/json/scanner codec/json_schema/check
// Instruments: codec/json_schema/json_schema codec/json_schema/rules codec/protobuf/compiler
// Instruments: codec/protobuf/p* codec/record/* codec/typed/compiled_schema
// Instruments: codec/typed/given_schema codec/typed/part codec/typed/schema_* land/changes
// Instruments: land/debezium/* schema/shape
// Links: protobuf absl_log_internal_check_op absl_log_internal_message absl_log_internal_nullguard
// Links: crypto simdjson
#include <arrow/compare.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/arrow_status.h"
#include "base/text.h"
#include "codec/json/scanner.h"
#include "codec/layout.h"
#include "codec/typed/given_schema.h"
#include "fuzz.h"
#include "land/changes.h"
#include "message/batch.h"

namespace streammill {
namespace {

constexpr std::size_t most_messages = 16;

/// Each line is a value, or a key, a tab and a value. An empty value is a tombstone.
MessageBatch batch_of(std::string_view text) {
  BatchBuilder builder(Bytes::unlimited().budget());
  std::vector<std::string> lines = split(text, '\n');
  lines.resize(std::min(lines.size(), most_messages));
  MessageFields fields;
  for (const std::string_view line : lines) {
    const std::size_t tab = line.find('\t');
    fields.key = tab == std::string_view::npos ? std::nullopt : std::optional(line.substr(0, tab));
    fields.value = line.substr(tab + 1);
    if (fields.value->empty()) fields.value.reset();
    builder.append(fields);
    ++fields.offset;
  }
  return builder.take();
}

std::shared_ptr<arrow::Table> decoded(std::span<const Message> messages, std::size_t chunk_rows,
                                      const DecodeOptions& options) {
  const auto budget = std::make_shared<MemoryBudget>(256 * mebibyte);
  Findings findings;
  std::vector<Chunk> chunks;
  for (std::size_t at = 0; at < messages.size(); at += chunk_rows) {
    const auto some = messages.subspan(at, std::min(chunk_rows, messages.size() - at));
    chunks.push_back(Chunk::decode("topic", some, options, {}, budget));
    findings.include(chunks.back().findings);
  }
  const Layout layout(findings, options);
  arrow::RecordBatchVector batches;
  for (Chunk& chunk : chunks) batches.push_back(layout.finish(std::move(chunk)));
  auto table = unwrap(arrow::Table::FromRecordBatches(layout.schema(), batches));
  require(table->ValidateFull().ok() && table->num_rows() == std::ssize(messages));
  return table;
}

void require_same_however_split(std::span<const Message> messages, const DecodeOptions& options) {
  const auto whole = decoded(messages, most_messages, options);
  if (messages.size() < 2) return;
  const auto halves = decoded(messages, (messages.size() + 1) / 2, options);
  require(halves->schema()->Equals(*whole->schema(), true));
  for (int column = 0; column < whole->num_columns(); ++column) {
    require(halves->column(column)->Equals(*whole->column(column),
                                           arrow::EqualOptions().nans_equal(true)));
  }
}

void read_as_debezium(std::span<const Message> messages) {
  Call call;
  const land::Changes changes =
      land::decode_changes({.topic = "topic", .cdc = land::Cdc::debezium}, {}, messages, call);
  for (const land::ChangeGroup& group : changes.groups) {
    require(group.rows->ValidateFull().ok());
    require(group.rows->num_rows() == std::ssize(group.messages));
    require(std::ranges::is_sorted(group.messages));
  }
  for (const auto& [number, reason] : changes.rejections) {
    require(number < messages.size() && is_utf8(reason));
  }
}

/// What the scanner writes, it reads back and leaves as it is.
void scan(std::string_view text) {
  if (!is_utf8(text)) return;
  Bytes once = Bytes::unlimited();
  JsonScanner(text).copy_value(once);
  Bytes twice = Bytes::unlimited();
  surely([&] { JsonScanner(once.view()).copy_value(twice); });
  require(twice.view() == once.view());
}

}  // namespace

/// Lines of messages, and after a NUL their schema: Avro, JSON Schema or Protobuf.
void fuzz(std::string_view input) {
  const std::string_view lines = input.substr(0, input.find('\0'));
  const MessageBatch batch = batch_of(lines);
  DecodeOptions options;
  if (lines.size() < input.size()) {
    const GivenSchema given{.form = GivenSchema::Form::content,
                            .text = std::string(input.substr(lines.size() + 1))};
    options.schema = ChosenSchema(given.load(Format::automatic, Role::value), "").payload;
  } else {
    attempt([&] { scan(lines); });
    attempt([&] { read_as_debezium(batch.messages); });
  }
  require_same_however_split(batch.messages, options);
}

}  // namespace streammill

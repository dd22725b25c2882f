#include "watch/columns.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/type.h>

#include <algorithm>
#include <utility>

#include "base/arrow_status.h"
#include "base/base64.h"
#include "base/text.h"
#include "broker/broker.h"
#include "codec/layout.h"
#include "lake/fit.h"
#include "watch/growth.h"

namespace streammill::watch {
namespace {

std::shared_ptr<arrow::Field> error_field() {
  return arrow::field(std::string(meta::error), arrow::utf8());
}

std::shared_ptr<arrow::RecordBatch> rows_of(Chunk chunk, const DecodeOptions& options) {
  const Layout layout(chunk.findings, options);
  return layout.finish(std::move(chunk));
}

/// The row of a message that passes a limit all by itself.
std::shared_ptr<arrow::RecordBatch> failed_row(const std::string& topic, const Message& message,
                                               const DecodeOptions& options, const Error& error) {
  const DecodeOptions whole{
      .format = Format::text,
      .key_format = is_undecoded(options.key_format) ? options.key_format : Format::text,
      .naming = options.naming};
  const auto row =
      rows_of(Chunk::decode(topic, {&message, 1}, whole, {}, Bytes::unlimited().budget()), whole);
  const auto reason = unwrap(arrow::MakeArrayFromScalar(arrow::StringScalar(error.what()), 1));
  const int place = row->schema()->GetFieldIndex(std::string(meta::error));
  return unwrap(place < 0 ? row->AddColumn(row->num_columns(), error_field(), reason)
                          : row->SetColumn(place, error_field(), reason));
}

void decode_into(Decoded& decoded, const std::string& topic, std::span<const Message> messages,
                 const DecodeOptions& options, const PageSchemas& schemas) {
  const auto count = [&](std::int64_t failures, const std::string& first) {
    if (decoded.failures == 0) decoded.first_failure = first;
    decoded.failures += failures;
  };
  try {
    // A few bytes of Avro or of a compressed frame can stand for very many.
    const auto budget = std::make_shared<MemoryBudget>(4 * max_message_bytes);
    Chunk chunk = Chunk::decode(topic, messages, options, schemas, budget);
    const std::int64_t failures = chunk.findings.failures;
    const std::string first = chunk.findings.first_failure;
    decoded.batches.push_back(rows_of(std::move(chunk), options));
    count(failures, first);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::limit_exceeded) throw;
    if (messages.size() == 1) {
      decoded.batches.push_back(failed_row(topic, messages.front(), options, error));
      count(1, error.what());
      return;
    }
    decode_into(decoded, topic, messages.first(messages.size() / 2), options, schemas);
    decode_into(decoded, topic, messages.subspan(messages.size() / 2), options, schemas);
  }
}

arrow::FieldVector restored(const std::string& saved) {
  if (saved.empty()) return {};
  if (std::string bytes; from_base64(saved, bytes)) {
    arrow::io::BufferReader reader(arrow::Buffer::FromString(std::move(bytes)));
    arrow::ipc::DictionaryMemo dictionaries;
    if (const auto schema = arrow::ipc::ReadSchema(&reader, &dictionaries); schema.ok()) {
      return (*schema)->fields();
    }
  }
  throw Error(ErrorCode::invalid_argument,
              "the topic's saved columns are damaged. Analyse it again, or leave them out.");
}

}  // namespace

DecodeOptions decode_options(const Cluster& cluster, const TopicSettings& settings) {
  settings.validate();
  DecodeOptions options{.format = settings.format,
                        .key_format = settings.key_format,
                        .naming = cluster.broker->naming(),
                        .schema = settings.schema,
                        .key_schema = settings.key_schema,
                        .registry = cluster.registry};
  options.validate();
  return options;
}

Decoded Decoded::of(const std::string& topic, std::span<const Message> messages,
                    const DecodeOptions& options, const PageSchemas& schemas) {
  Decoded decoded;
  if (!messages.empty()) decode_into(decoded, topic, messages, options, schemas);
  return decoded;
}

void count_misfits(Misfits& misfits, const std::string& column, std::int64_t count) {
  constexpr std::size_t most = 100;
  misfits[misfits.size() < most || misfits.contains(column) ? column : "(others)"] += count;
}

Columns::Columns(const DecodeOptions& options, const std::string& saved)
    : has_fields_(!is_undecoded(options.format)),
      payload_(restored(saved)),
      metadata_(Envelope::fields(options)) {
  // Always there, so that a query may ask for the failures before there are any.
  metadata_.push_back(error_field());
  make_schemas();
  meet(*unwrap(arrow::RecordBatch::MakeEmpty(Layout({}, options).schema())));
}

std::string Columns::saved() const {
  if (payload_.empty()) return "";
  return to_base64(unwrap(arrow::ipc::SerializeSchema(arrow::Schema(payload_)))->ToString());
}

void Columns::meet(const arrow::RecordBatch& decoded) {
  arrow::FieldVector payload = grown(payload_, decoded);
  bool changed = payload != payload_;
  payload_ = std::move(payload);
  for (const auto& field : decoded.schema()->fields()) {
    if (!is_metadata_column(field->name()) || decoded_->GetFieldIndex(field->name()) >= 0) continue;
    metadata_.push_back(field);
    changed = true;
  }
  if (changed) make_schemas();
}

void Columns::make_schemas() {
  arrow::FieldVector fields = payload_;
  fields.insert(fields.end(), metadata_.begin(), metadata_.end());
  decoded_ = arrow::schema(fields);
  fields.insert(fields.begin() + std::ssize(payload_),
                arrow::field(std::string(sample_weight_column), arrow::float64()));
  fields.insert(fields.begin(), arrow::field(std::string(received_at_column),
                                             arrow::timestamp(arrow::TimeUnit::MICRO, "UTC")));
  schema_ = arrow::schema(std::move(fields));
}

std::shared_ptr<arrow::RecordBatch> Columns::fit(const arrow::RecordBatch& decoded,
                                                 std::shared_ptr<arrow::Array> received_at,
                                                 std::shared_ptr<arrow::Array> weights,
                                                 Misfits& misfits) const {
  const lake::Fitted fitted = lake::fit(decoded, decoded_, {.cuts_times = true});
  for (const lake::Misfit& misfit : fitted.misfits) {
    // An empty object says no more than a null does.
    if (!misfit.is_hollow && misfit.json != "{}") count_misfits(misfits, misfit.path, 1);
  }
  arrow::ArrayVector arrays = fitted.rows->columns();
  arrays.insert(arrays.begin() + std::ssize(payload_), std::move(weights));
  arrays.insert(arrays.begin(), std::move(received_at));
  return arrow::RecordBatch::Make(schema_, decoded.num_rows(), std::move(arrays));
}

}  // namespace streammill::watch

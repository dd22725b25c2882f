#include "land/reject_rows.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_nested.h>
#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>

#include "base/text.h"
#include "codec/builders.h"
#include "codec/envelope.h"
#include "lake/evolve.h"
#include "lake/fit.h"
#include "land/rows.h"

namespace streammill::land {
namespace {

constexpr std::string_view rejected_at = "_sm_rejected_at";
constexpr std::string_view passed = "_sm_batch_end";

using Text = std::optional<std::string_view>;

/// Columns under construction.
class Columns {
 public:
  explicit Columns(std::span<const Reject> rejects) : rejects_(rejects) {}

  void add(std::string_view name, ArrayData values) {
    fields_.push_back(arrow::field(std::string(name), values->type));
    arrays_.push_back(std::move(values));
  }

  template <class Get>
  void add_strings(std::string_view name, const DataType& type, const Get& get) {
    SparseStrings strings(budget_);
    for (std::size_t row = 0; row < rejects_.size(); ++row) {
      const auto value = std::optional(get(rejects_[row]));
      if (value && (type->id() == arrow::Type::BINARY || is_utf8(*value)))
        strings.set_own(row, *value);
    }
    add(name, strings.finish(type, rejects_.size()));
  }

  void add_headers() {
    Offsets ends(budget_);
    Strings names(budget_);
    SparseStrings values(budget_);
    for (const Reject& reject : rejects_) {
      reject.message.for_each_header([&](const Header& header) {
        if (header.value) values.set_own(names.length(), *header.value);
        names.append(is_utf8(header.name) ? std::string(header.name) : printable(header.name));
      });
      ends.push(names.length());
    }
    const std::size_t count = names.length();
    add(meta::headers_bytes,
        make_map(Envelope::header_bytes_type(), rejects_.size(), Flags(budget_), std::move(ends),
                 names.finish(arrow::utf8(), count, Flags(budget_)),
                 values.finish(arrow::binary(), count)));
  }

  void add_times() {
    Bytes times(budget_);
    for (const Reject& reject : rejects_) times.push(reject.time.time_since_epoch().count());
    add(rejected_at, make_array(arrow::timestamp(arrow::TimeUnit::MILLI, "UTC"), rejects_.size(),
                                Flags(budget_), {times.to_arrow()}));
  }

  /// The partition, the offset and the time, as the main table has them.
  void add_places(const Naming& naming) {
    std::vector<Message> messages;
    for (const Reject& reject : rejects_) messages.push_back(reject.message);
    const DecodeOptions options{.naming = naming};
    const arrow::FieldVector fields = Envelope::fields(options);
    const Envelope envelope = EnvelopeBuilder(options, budget_).finish("", messages);
    for (std::size_t i = 1; i <= 3; ++i) add(fields[i]->name(), envelope.columns[i]);
  }

  std::shared_ptr<arrow::RecordBatch> finish() {
    return arrow::RecordBatch::Make(arrow::schema(fields_), std::ssize(rejects_), arrays_);
  }

 private:
  std::span<const Reject> rejects_;
  Budget budget_ = Bytes::unlimited().budget();
  arrow::FieldVector fields_;
  std::vector<ArrayData> arrays_;
};

std::shared_ptr<arrow::RecordBatch> batch_of(std::span<const Reject> rejects,
                                             const Naming& naming) {
  const auto key = [](const Reject& reject) { return reject.message.key(); };
  const auto value = [](const Reject& reject) { return reject.message.value(); };
  Columns columns(rejects);
  columns.add_strings(meta::topic, arrow::utf8(), [](const Reject& it) { return it.passed.topic; });
  columns.add_places(naming);
  columns.add_strings(meta::error, arrow::utf8(), [](const Reject& it) {
    return is_utf8(it.reason) ? it.reason : printable(it.reason);
  });
  columns.add_strings(meta::key, arrow::utf8(), key);
  columns.add_strings(meta::value, arrow::utf8(), value);
  columns.add_strings(meta::key_bytes, arrow::binary(), key);
  columns.add_strings(meta::value_bytes, arrow::binary(), value);
  columns.add_headers();
  columns.add_times();
  columns.add_strings(passed, arrow::utf8(), [](const Reject& it) { return it.passed.text(); });
  return columns.finish();
}

[[noreturn]] void refuse_column(std::string_view name) {
  throw Error(ErrorCode::unsupported_table,
              fmt("the table of rejects has no {} column of the type that streammill gives it. "
                  "Drop or rename that table, and a new one is made.",
                  name));
}

template <class Array>
std::shared_ptr<Array> column_of(const arrow::RecordBatch& rows, std::string_view name) {
  return std::dynamic_pointer_cast<Array>(rows.GetColumnByName(std::string(name)));
}

template <class Array>
std::shared_ptr<Array> required(const arrow::RecordBatch& rows, std::string_view name) {
  auto column = column_of<Array>(rows, name);
  if (!column) refuse_column(name);
  return column;
}

Text text_at(const arrow::Array& strings, std::int64_t row) {
  if (strings.IsNull(row)) return std::nullopt;
  return static_cast<const arrow::BinaryArray&>(strings).GetView(row);
}

TimePoint time_at(const arrow::TimestampArray& times, std::int64_t row) {
  return TimePoint(Duration(times.IsNull(row) ? Message::no_timestamp : times.Value(row) / 1000));
}

}  // namespace

lake::Schema rejects_schema(const Naming& naming) {
  const std::array rows{batch_of({}, naming)};
  return lake::schema_for(rows);
}

std::shared_ptr<arrow::Table> to_rows(std::span<const Reject> rejects, const Naming& naming,
                                      const lake::Schema& schema) {
  const lake::Fitted fitted = lake::fit(*batch_of(rejects, naming), schema.columns);
  for (const lake::Misfit& misfit : fitted.misfits) {
    // A time that no column can hold is not worth a pipeline.
    if (misfit.path != meta::timestamp) refuse_column(misfit.path);
  }
  return as_table(schema.columns, {&fitted.rows, 1});
}

ReadRejects::ReadRejects(const arrow::RecordBatch& rows) {
  const auto offset_texts = column_of<arrow::StringArray>(rows, meta::offset);
  const auto offsets = offset_texts ? nullptr : required<arrow::Int64Array>(rows, meta::offset);
  const auto times = required<arrow::TimestampArray>(rows, meta::timestamp);
  const auto keys = required<arrow::BinaryArray>(rows, meta::key_bytes);
  const auto values = required<arrow::BinaryArray>(rows, meta::value_bytes);
  const auto all_headers = required<arrow::MapArray>(rows, meta::headers_bytes);
  const auto reasons = required<arrow::StringArray>(rows, meta::error);
  const auto rejected = required<arrow::TimestampArray>(rows, rejected_at);
  const auto ends = required<arrow::StringArray>(rows, passed);
  text_offsets_ = offset_texts != nullptr;
  if (const auto names = column_of<arrow::StringArray>(rows, meta::partition);
      names && rows.num_rows() > 0) {
    const std::string_view name = names->GetView(0);
    partition_prefix_ = name.substr(0, name.find_last_not_of("0123456789") + 1);
    partition_digits_ = name.size() - partition_prefix_.size();
  }
  BatchBuilder builder(Bytes::unlimited().budget());
  for (std::int64_t row = 0; row < rows.num_rows(); ++row) {
    const Reject& reject =
        rejects_.emplace_back(Reject{.reason = reasons->GetString(row),
                                     .time = time_at(*rejected, row),
                                     .passed = Bookmark::parse(ends->GetView(row))});
    if (reject.passed.positions.size() != 1) refuse_column(passed);
    std::vector<Header> headers;
    for (std::int64_t i = all_headers->value_offset(row); i < all_headers->value_offset(row + 1);
         ++i) {
      headers.push_back({*text_at(*all_headers->keys(), i), text_at(*all_headers->items(), i)});
    }
    builder.append({.partition = reject.passed.positions.begin()->first,
                    .offset = offsets ? offsets->Value(row) : 0,
                    .timestamp_ms = time_at(*times, row).time_since_epoch().count(),
                    .key = text_at(*keys, row),
                    .value = text_at(*values, row),
                    .headers = headers,
                    .id = offset_texts ? offset_texts->GetView(row) : ""});
  }
  held_ = builder.take();
  for (std::size_t i = 0; i < rejects_.size(); ++i) rejects_[i].message = held_.messages[i];
}

Naming ReadRejects::naming() const {
  return {.text_offsets = text_offsets_,
          .partition_prefix = partition_prefix_,
          .partition_digits = partition_digits_};
}

}  // namespace streammill::land

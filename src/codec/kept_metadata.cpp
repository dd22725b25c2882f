#include "codec/kept_metadata.h"

#include <arrow/array/array_nested.h>
#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>
#include <arrow/type_traits.h>

#include <utility>

#include "base/base64.h"
#include "base/error.h"
#include "base/text.h"
#include "base/time.h"
#include "codec/json/scanner.h"
#include "schema/names.h"

namespace streammill {
namespace {

[[noreturn]] void refuse(std::string_view column, std::string_view cell, std::string_view wanted) {
  throw Error(ErrorCode::invalid_argument,
              fmt("{} must be {}, not {}. Correct it, or leave the column out.", column, wanted,
                  in_quotes(cell)));
}

std::string_view decoded(std::string_view column, std::string_view text, MessageScratch& scratch) {
  std::string& bytes = scratch.decoded.emplace_back();
  if (!from_base64(text, bytes)) refuse(column, text, "base64");
  return bytes;
}

bool is_text(const arrow::DataType& type) {
  return arrow::is_string(type.id()) || type.id() == arrow::Type::STRING_VIEW;
}

/// The struct array of a map's or a list's pairs, if it is one of those.
const arrow::StructArray* pairs_of(const arrow::Array& array) {
  const arrow::Array* items = nullptr;
  if (const auto* lists = dynamic_cast<const arrow::ListArray*>(&array)) {
    items = lists->values().get();
  } else if (const auto* large = dynamic_cast<const arrow::LargeListArray*>(&array)) {
    items = large->values().get();
  }
  return items != nullptr && items->num_fields() == 2
             ? dynamic_cast<const arrow::StructArray*>(items)
             : nullptr;
}

std::pair<std::int64_t, std::int64_t> pair_range(const arrow::ArrayData& lists, std::int64_t row) {
  if (lists.type->id() == arrow::Type::LARGE_LIST) {
    return {lists.GetValues<std::int64_t>(1)[row], lists.GetValues<std::int64_t>(1)[row + 1]};
  }
  return {lists.GetValues<std::int32_t>(1)[row], lists.GetValues<std::int32_t>(1)[row + 1]};
}

void add_json_headers(std::string_view object, MessageScratch& scratch) {
  JsonScanner scanner(object);
  scanner.expect('{', "{");
  for (bool first = true; !scanner.take('}'); first = false) {
    if (!first) scanner.expect(',', "a comma");
    Header& header = scratch.headers.emplace_back();
    header.name = scratch.decoded.emplace_back(scanner.read_string());
    scanner.expect(':', "a colon");
    if (auto value = scanner.read_text()) {
      header.value = scratch.decoded.emplace_back(std::move(*value));
    }
  }
  if (!scanner.at_end()) scanner.fail_expecting("the end");
}

std::int64_t milliseconds_of(const arrow::Array& times, std::int64_t row) {
  const std::int64_t ticks = times.data()->GetValues<std::int64_t>(1)[row];
  switch (dynamic_cast<const arrow::TimestampType&>(*times.type()).unit()) {
    case arrow::TimeUnit::SECOND:
      return ticks * 1000;
    case arrow::TimeUnit::MILLI:
      return ticks;
    case arrow::TimeUnit::MICRO:
      return ticks / 1000;
    default:
      return ticks / 1'000'000;
  }
}

}  // namespace

KeptMetadata::KeptMetadata(const arrow::RecordBatch& batch)
    : key_(column_of(batch, meta::key)),
      key_bytes_(column_of(batch, meta::key_bytes)),
      value_(column_of(batch, meta::value)),
      value_bytes_(column_of(batch, meta::value_bytes)),
      headers_(column_of(batch, meta::headers)),
      headers_bytes_(column_of(batch, meta::headers_bytes)),
      timestamp_(column_of(batch, meta::timestamp)),
      tombstone_(column_of(batch, meta::tombstone)) {}

KeptMetadata::Column KeptMetadata::column_of(const arrow::RecordBatch& batch,
                                             std::string_view name) {
  const int index = batch.schema()->GetFieldIndex(std::string(name));
  if (index < 0) return {};
  Column column{.name = name, .array = batch.column(index)};
  column.cells.emplace(*batch.schema()->field(index), column.array);
  column.is_base64 = name.ends_with("_bytes") && is_text(*column.array->type());
  if (const arrow::StructArray* pairs = pairs_of(*column.array)) {
    column.names.emplace(*pairs->type()->field(0), pairs->field(0));
    column.values.emplace(*pairs->type()->field(1), pairs->field(1));
  } else if (name == meta::headers_bytes) {
    column.is_base64 = true;  // It will be read as JSON.
  }
  return column;
}

std::optional<std::string_view> KeptMetadata::Column::bytes(std::int64_t row, Bytes& spelled,
                                                            MessageScratch& scratch) const {
  if (!cells) return std::nullopt;
  const auto cell = cells->at(row, spelled);
  return cell && is_base64 ? decoded(name, *cell, scratch) : cell;
}

bool KeptMetadata::Column::add_headers(std::int64_t row, MessageScratch& scratch) const {
  if (!cells || array->IsNull(row)) return false;
  const auto lasting = [&scratch](const CellBytes& column, std::int64_t index) {
    auto text = column.at(index, scratch.value);
    if (text && text->data() == scratch.value.view().data())
      text = scratch.decoded.emplace_back(*text);
    return text;
  };
  if (names) {
    for (auto [pair, end] = pair_range(*array->data(), row); pair < end; ++pair) {
      scratch.headers.push_back({lasting(*names, pair).value_or(""), lasting(*values, pair)});
    }
    return true;
  }
  const std::string_view object = lasting(*cells, row).value_or("{}");
  try {
    add_json_headers(object, scratch);
  } catch (const JsonSyntaxError&) {
    refuse(name, object, "a map of names to values");
  }
  for (Header& header : scratch.headers) {
    if (is_base64 && header.value) header.value = decoded(name, *header.value, scratch);
  }
  return true;
}

bool KeptMetadata::is_tombstone(std::int64_t row) const {
  if (!tombstone_.cells || tombstone_.array->IsNull(row)) return false;
  if (const auto* flags = dynamic_cast<const arrow::BooleanArray*>(tombstone_.array.get())) {
    return flags->Value(row);
  }
  Bytes spelled = Bytes::unlimited();
  const std::string word = lower_case(tombstone_.cells->at(row, spelled).value_or("false"));
  if (word != "true" && word != "false") refuse(meta::tombstone, word, "true or false");
  return word == "true";
}

std::optional<std::string_view> KeptMetadata::value(std::int64_t row,
                                                    MessageScratch& scratch) const {
  const auto bytes = value_bytes_.bytes(row, scratch.value, scratch);
  return bytes ? bytes : value_.bytes(row, scratch.value, scratch);
}

std::optional<std::string_view> KeptMetadata::key(std::int64_t row, MessageScratch& scratch) const {
  const auto bytes = key_bytes_.bytes(row, scratch.key, scratch);
  return bytes ? bytes : key_.bytes(row, scratch.key, scratch);
}

std::optional<std::string_view> KeptMetadata::key_text(std::int64_t row, Bytes& spelled) const {
  return key_.cells ? key_.cells->at(row, spelled) : std::nullopt;
}

bool KeptMetadata::has_key_bytes(std::int64_t row) const {
  return key_bytes_.cells && key_bytes_.array->IsValid(row);
}

std::int64_t KeptMetadata::timestamp_ms(std::int64_t row, MessageScratch& scratch) const {
  if (!timestamp_.cells || timestamp_.array->IsNull(row)) return Message::no_timestamp;
  const std::string_view wanted = "a time since 1970, or that in milliseconds";
  if (timestamp_.array->type_id() == arrow::Type::TIMESTAMP) {
    if (const std::int64_t time = milliseconds_of(*timestamp_.array, row); time >= 0) return time;
  }
  const auto text = timestamp_.bytes(row, scratch.value, scratch);
  if (!text) return Message::no_timestamp;
  // With `now` at 0, a time such as "10m" comes out negative too.
  std::int64_t time = -1;
  try {
    time = parse_time(*text, TimePoint()).time_since_epoch().count();
  } catch (const Error&) {
    refuse(meta::timestamp, *text, wanted);
  }
  if (time < 0) refuse(meta::timestamp, *text, wanted);
  return time;
}

void KeptMetadata::headers(std::int64_t row, MessageScratch& scratch) const {
  scratch.headers.clear();
  if (!headers_bytes_.add_headers(row, scratch)) headers_.add_headers(row, scratch);
}

}  // namespace streammill

#include "lake/restored_json.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "base/arrow_status.h"
#include "codec/builders.h"
#include "codec/json/decimal_text.h"
#include "codec/json/encoder.h"
#include "codec/json/scanner.h"
#include "codec/registry/framing.h"
#include "lake/fitting/cell.h"
#include "lake/fitting/members.h"

namespace streammill::lake {
namespace {

bool holds(const arrow::Field& field, bool (*test)(const arrow::Field&)) {
  return test(field) || std::ranges::any_of(field.type()->fields(), [test](const auto& child) {
           return holds(*child, test);
         });
}

bool is_decimal(const arrow::Field& field) { return field.type()->id() == arrow::Type::DECIMAL128; }

/// Whether it tells a member that is null from one that is absent, as a struct does not.
bool keeps_nulls(const arrow::Field& field) {
  const auto* map = dynamic_cast<const arrow::MapType*>(field.type().get());
  return holds_json_text(field) || (map != nullptr && map->item_field()->nullable());
}

bool may_be_rounded(const arrow::Field& field) {
  return field.type()->id() == arrow::Type::DOUBLE || holds_json_text(field);
}

bool is_struct(const arrow::Field& field) { return field.type()->id() == arrow::Type::STRUCT; }

bool may_be_altered(const arrow::Field& inferred, const arrow::Field& declared) {
  return holds(inferred, may_be_rounded) ||
         (holds(declared, keeps_nulls) && holds(inferred, is_struct));
}

bool has_long_number(const Message& message) {
  int digits = 0;
  for (const char byte : message.value().value_or("")) {
    if (byte == '.') continue;
    digits = byte >= '0' && byte <= '9' ? digits + 1 : 0;
    if (digits > std::numeric_limits<double>::digits10) return true;
  }
  return false;
}

struct Restored {
  int place = 0;
  std::string name;
  std::shared_ptr<arrow::Array> decoded;
  std::unique_ptr<JsonEncoder> encoder;
  Strings texts;
  Flags nulls;
  /// In the message at hand. Empty if it has none, or is not JSON.
  std::string_view spelled;

  void append(std::int64_t row) {
    if (decoded->IsNull(row)) {
      nulls.set(static_cast<std::size_t>(row));
    } else if (spelled.empty() || spelled == "null") {
      encoder->append_json(row, texts.bytes);
    } else {
      fitting::Cell(record::parse_json(spelled), nullptr).append_json(texts.bytes);
    }
    spelled = {};
    texts.end_value();
  }
};

void find_spellings(const Message& message, std::span<Restored> columns, Bytes& scratch) try {
  const std::string_view value = message.value().value_or("");
  const auto frame = frame_of(message, Role::value, value);
  const std::string_view body = json::without_byte_order_mark(frame ? frame->body : value);
  JsonScanner text(body);
  if (!text.take('{')) return;
  for (bool goes_on = text.peek() != '}'; goes_on; goes_on = text.take(',')) {
    const auto column = std::ranges::find(columns, text.read_string(), &Restored::name);
    text.expect(':', "a colon");
    const std::string_view spelled = json::take_spelled(text, body, scratch);
    if (column != columns.end()) column->spelled = spelled;
  }
} catch (const JsonSyntaxError&) {
  for (Restored& column : columns) column.spelled = {};
}

}  // namespace

bool holds_decimals(const arrow::Field& column) { return holds(column, is_decimal); }

bool needs_exact_json(const arrow::Field& column) {
  return holds_decimals(column) || holds(column, keeps_nulls);
}

std::shared_ptr<arrow::RecordBatch> with_restored_json(std::shared_ptr<arrow::RecordBatch> rows,
                                                       std::span<const Message> messages,
                                                       const arrow::FieldVector& columns,
                                                       const Budget& budget) {
  std::vector<Restored> restored;
  for (const auto& wanted : columns) {
    const int place = rows->schema()->GetFieldIndex(wanted->name());
    if (place < 0 || !may_be_altered(*rows->schema()->field(place), *wanted)) continue;
    restored.push_back(
        {.place = place,
         .name = wanted->name(),
         .decoded = rows->column(place),
         .encoder = JsonEncoder::of_column(*rows->schema()->field(place), rows->column(place)),
         .texts = Strings(budget),
         .nulls = Flags(budget)});
  }
  if (restored.empty()) return rows;
  Bytes scratch(budget);
  for (std::size_t row = 0; row < messages.size(); ++row) {
    find_spellings(messages[row], restored, scratch);
    for (Restored& column : restored) column.append(static_cast<std::int64_t>(row));
  }
  for (Restored& column : restored) {
    const auto texts = column.texts.finish(arrow::utf8(), messages.size(), std::move(column.nulls));
    rows = unwrap(rows->SetColumn(column.place, json_text_field(column.name, arrow::utf8()),
                                  arrow::MakeArray(texts)));
  }
  return rows;
}

std::shared_ptr<arrow::RecordBatch> with_exact_decimals(std::shared_ptr<arrow::RecordBatch> rows,
                                                        std::span<const Message> messages,
                                                        const arrow::Schema& table,
                                                        const Budget& budget) {
  arrow::FieldVector decimals;
  for (const auto& column : table.fields()) {
    if (!holds_decimals(*column)) continue;
    decimals.push_back(column->WithName(std::string(fitting::source_name(*column))));
  }
  if (decimals.empty() || std::ranges::none_of(messages, has_long_number)) return rows;
  return with_restored_json(std::move(rows), messages, decimals, budget);
}

}  // namespace streammill::lake

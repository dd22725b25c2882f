#include "lake/restored_json.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <limits>
#include <set>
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

bool has_long_number(std::string_view text) {
  int digits = 0;
  for (const char byte : text) {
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

/// Gives `visit` each member's name and spelling. Returns whether the value was a JSON object.
template <class Visitor>
bool visit_members(const Message& message, Bytes& scratch, const Visitor& visit) try {
  const std::string_view value = message.value().value_or("");
  const auto frame = frame_of(message, Role::value, value);
  const std::string_view body = json::without_byte_order_mark(frame ? frame->body : value);
  JsonScanner text(body);
  if (!text.take('{')) return false;
  for (bool goes_on = text.peek() != '}'; goes_on; goes_on = text.take(',')) {
    const std::string name = text.read_string();
    text.expect(':', "a colon");
    visit(name, json::take_spelled(text, body, scratch));
  }
  return true;
} catch (const JsonSyntaxError&) {
  return false;
}

void find_spellings(const Message& message, std::span<Restored> columns, Bytes& scratch) {
  const auto note = [columns](const std::string& name, std::string_view spelled) {
    const auto column = std::ranges::find(columns, name, &Restored::name);
    if (column != columns.end()) column->spelled = spelled;
  };
  if (visit_members(message, scratch, note)) return;
  for (Restored& column : columns) column.spelled = {};
}

std::set<std::string> members_with_long_numbers(std::span<const Message> messages,
                                                const Budget& budget) {
  std::set<std::string> names;
  Bytes scratch(budget);
  for (const Message& message : messages) {
    if (!has_long_number(message.value().value_or(""))) continue;
    visit_members(message, scratch, [&names](const std::string& name, std::string_view spelled) {
      if (has_long_number(spelled)) names.insert(name);
    });
  }
  return names;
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
  if (decimals.empty()) return rows;
  // Any other column is left alone, since another format's bytes and NaN have no form in JSON.
  const std::set<std::string> spelled_long = members_with_long_numbers(messages, budget);
  std::erase_if(decimals, [&](const auto& each) { return !spelled_long.contains(each->name()); });
  return with_restored_json(std::move(rows), messages, decimals, budget);
}

}  // namespace streammill::lake

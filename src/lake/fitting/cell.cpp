#include "lake/fitting/cell.h"

#include <arrow/type.h>

#include <cmath>
#include <limits>
#include <utility>

#include "codec/json/forms.h"
#include "codec/record/exact.h"

namespace streammill::lake::fitting {
namespace {

using arrow::Type;
using Kind = record::Value::Kind;

/// In the column's own unit, which for a date is that of date64.
forms::Ticks ticks_of(const Cell& cell) {
  int digits = 3;
  if (const auto* type = dynamic_cast<const arrow::TimestampType*>(cell.type)) {
    digits = 3 * static_cast<int>(type->unit());
  } else if (const auto* time = dynamic_cast<const arrow::TimeType*>(cell.type)) {
    digits = 3 * static_cast<int>(time->unit());
  }
  return {.count = static_cast<std::int64_t>(cell.value.number / record::power_of_ten(9 - digits)),
          .digits = digits};
}

void append_unescaped(const Cell& cell, Bytes& out) {
  const record::Value& value = cell.value;
  if (value.kind == Kind::bytes) {
    forms::append_base64(value.text, out);
  } else if (value.kind == Kind::time) {
    forms::append_time_of_day(ticks_of(cell), out);
  } else if (value.kind == Kind::date && value.number % record::nanoseconds_a_day == 0) {
    forms::append_date(static_cast<std::int64_t>(value.number / record::nanoseconds_a_day), out);
  } else {
    forms::append_date_time(ticks_of(cell), out);
    if (value.zoned) out.push('Z');
  }
}

void append_real(const Cell& cell, bool strict, Bytes& out) {
  const bool quoted = strict && !std::isfinite(cell.value.real);
  if (quoted) out.push('"');
  if (cell.type != nullptr && cell.type->id() != Type::DOUBLE) {
    forms::append_float(static_cast<float>(cell.value.real), out);
  } else {
    forms::append_float(cell.value.real, out);
  }
  if (quoted) out.push('"');
}

void append(const Cell& cell, bool strict, Bytes& out);

void append_parts(const Cell& cell, bool strict, Bytes& out) {
  const bool has_keys = cell.value.kind == Kind::object;
  out.push(has_keys ? '{' : '[');
  const std::size_t start = out.size();
  for (std::int64_t i = 0; i < cell.value.size; ++i) {
    const Cell item = cell.item(i);
    if (item.is_null() && cell.is_struct()) continue;
    if (out.size() > start) out.push(',');
    if (has_keys) {
      const std::size_t name = out.size();
      append(cell.key(i), strict, out);
      forms::quote_as_name(name, out);
      out.push(':');
    }
    append(item, strict, out);
  }
  out.push(has_keys ? '}' : ']');
}

void append(const Cell& cell, bool strict, Bytes& out) {
  const record::Value& value = cell.value;
  switch (value.kind) {
    case Kind::null:
      out.append("null");
      break;
    case Kind::boolean:
      out.append(value.number != 0 ? "true" : "false");
      break;
    case Kind::real:
      append_real(cell, strict, out);
      break;
    case Kind::integer:
    case Kind::decimal:
      out.append(value.spelled ? std::string(value.text) : record::as_decimal(value).text());
      break;
    case Kind::text:
      forms::append_json_string(value.text, out);
      break;
    case Kind::list:
    case Kind::object:
      append_parts(cell, strict, out);
      break;
    default:
      out.push('"');
      append_unescaped(cell, out);
      out.push('"');
  }
}

}  // namespace

Cell::Cell(record::Value given, const arrow::DataType* given_type)
    : value(std::move(given)), type(value.spelled ? nullptr : given_type) {
  if (type != nullptr && type->id() == Type::DICTIONARY) {
    type = static_cast<const arrow::DictionaryType*>(type)->value_type().get();
  }
  if (value.spelled && value.among_reals) {
    value.kind = Kind::real;
    value.real = std::numeric_limits<double>::quiet_NaN();
  }
}

bool Cell::is_number() const {
  return value.kind == Kind::integer || value.kind == Kind::real || value.kind == Kind::decimal;
}

bool Cell::is_struct() const { return type != nullptr && type->id() == Type::STRUCT; }

Cell Cell::item(std::int64_t index) const {
  if (type == nullptr) return {value.item(index), nullptr};
  const arrow::DataType* part =
      type->field(is_struct() ? static_cast<int>(index) : 0)->type().get();
  return {value.item(index), type->id() == Type::MAP ? part->field(1)->type().get() : part};
}

Cell Cell::key(std::int64_t index) const {
  const bool is_map = type != nullptr && type->id() == Type::MAP;
  return {value.key(index), is_map ? type->field(0)->type()->field(0)->type().get() : nullptr};
}

void Cell::append_json(Bytes& out) const { append(*this, false, out); }

std::string Cell::strict_json() const {
  Bytes out = Bytes::unlimited();
  append(*this, true, out);
  return std::string(out.view());
}

CellReader::CellReader(Column column)
    : column_(std::move(column)),
      cells_(record::Cells::of_column(*column_.field, column_.values)) {}

Cell CellReader::at(std::int64_t row) const {
  return {cells_->at(row), column_.field->type().get()};
}

}  // namespace streammill::lake::fitting

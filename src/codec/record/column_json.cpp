#include <arrow/type.h>

#include <cmath>

#include "base/wire.h"
#include "codec/json/forms.h"
#include "codec/record/column.h"
#include "codec/record/decimal.h"

namespace streammill::record {
namespace {

template <class Float>
void append_float(Float number, Bytes& out) {
  if (!std::isfinite(number)) out.push('"');
  forms::append_float(number, out);
  if (!std::isfinite(number)) out.push('"');
}

template <class Type>
forms::Ticks ticks_at(const Column& column, std::size_t index) {
  const forms::Ticks ticks{
      .count = column.at<typename Type::c_type>(index),
      .digits = 3 * static_cast<int>(dynamic_cast<const Type&>(column.type()).unit())};
  // As text, nothing would show that it had been clamped.
  if (ticks.digits == 9 && (ticks.count == INT64_MAX || ticks.count == -INT64_MAX)) {
    throw Malformed("a time is beyond the 292 years either way that nanoseconds span");
  }
  return ticks;
}

/// The values whose JSON is a string that needs no escapes.
void append_quoted(const Column& column, std::size_t index, Bytes& out) {
  out.push('"');
  switch (column.type().id()) {
    case arrow::Type::DATE32:
      forms::append_date(column.at<std::int32_t>(index), out);
      break;
    case arrow::Type::TIME32:
      forms::append_time_of_day(ticks_at<arrow::Time32Type>(column, index), out);
      break;
    case arrow::Type::TIME64:
      forms::append_time_of_day(ticks_at<arrow::Time64Type>(column, index), out);
      break;
    case arrow::Type::DURATION:
      forms::append_duration(ticks_at<arrow::DurationType>(column, index), out);
      break;
    case arrow::Type::TIMESTAMP:
      forms::append_date_time(ticks_at<arrow::TimestampType>(column, index), out);
      if (!dynamic_cast<const arrow::TimestampType&>(column.type()).timezone().empty()) {
        out.push('Z');
      }
      break;
    default:
      forms::append_base64(column.bytes_at(index), out);
  }
  out.push('"');
}

void append_scalar(const Column& column, std::size_t index, Bytes& out) {
  switch (column.type().id()) {
    case arrow::Type::BOOL:
      out.append(column.at<bool>(index) ? "true" : "false");
      break;
    case arrow::Type::INT32:
      forms::append_integer(column.at<std::int32_t>(index), out);
      break;
    case arrow::Type::INT64:
      forms::append_integer(column.at<std::int64_t>(index), out);
      break;
    case arrow::Type::UINT32:
      forms::append_integer(column.at<std::uint32_t>(index), out);
      break;
    case arrow::Type::UINT64:
      forms::append_integer(column.at<std::uint64_t>(index), out);
      break;
    case arrow::Type::FLOAT:
      append_float(column.at<float>(index), out);
      break;
    case arrow::Type::DOUBLE:
      append_float(column.at<double>(index), out);
      break;
    case arrow::Type::DECIMAL128: {
      Decimal number = Decimal::of(column.at<Int128>(index));
      number.scale = dynamic_cast<const arrow::DecimalType&>(column.type()).scale();
      number.append_to(out);
      break;
    }
    case arrow::Type::STRING:
      forms::append_json_string(column.bytes_at(index), out);
      break;
    default:
      append_quoted(column, index, out);
  }
}

}  // namespace

void Column::append_json(std::size_t index, Bytes& out, NullFields null_fields) const {
  if (is_null(index)) {
    out.append("null");
  } else if (holds_json_) {
    out.append(bytes_at(index));
  } else if (storage_ == Storage::list || storage_ == Storage::structure) {
    append_nested_json(index, out, null_fields);
  } else {
    append_scalar(*this, index, out);
  }
}

void Column::append_nested_json(std::size_t index, Bytes& out, NullFields null_fields) const {
  const bool is_list = type_->id() == arrow::Type::LIST;
  out.push(is_list ? '[' : '{');
  const auto separate = [&out, start = out.size()] {
    if (out.size() > start) out.push(',');
  };
  if (is_list) {
    for (std::size_t item = end_of(index); item < end_of(index + 1); ++item) {
      separate();
      children_[0].append_json(item, out);
    }
  } else if (storage_ == Storage::list) {
    std::vector<std::int32_t> entries;
    find_last_entries(index, entries);
    for (const std::int32_t entry : entries) {
      separate();
      const std::size_t key = out.size();
      children_[0].append_json(static_cast<std::size_t>(entry), out);
      forms::quote_as_name(key, out);
      out.push(':');
      children_[1].append_json(static_cast<std::size_t>(entry), out);
    }
  } else {
    for (std::size_t i = 0; i < children_.size(); ++i) {
      if (null_fields == NullFields::left_out && children_[i].is_null(index)) continue;
      separate();
      forms::append_json_string(type_->fields()[i]->name(), out);
      out.push(':');
      children_[i].append_json(index, out);
    }
  }
  out.push(is_list ? ']' : '}');
}

}  // namespace streammill::record

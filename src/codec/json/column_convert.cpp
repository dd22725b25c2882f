// How a Column changes type and becomes Arrow. column.cpp has how it takes values.

#include <arrow/array/data.h>
#include <arrow/type.h>
#include <arrow/util/decimal.h>

#include <bit>
#include <utility>

#include "base/arrow_status.h"
#include "base/text.h"
#include "codec/json/column.h"
#include "codec/json/fields.h"
#include "codec/json/forms.h"
#include "codec/json/scanner.h"

namespace streammill::json {
namespace {

Strings unquoted(const Strings& texts) {
  Strings plain(texts.bytes.budget());
  for (std::size_t i = 0; i < texts.length(); ++i) {
    const std::string_view text = texts[i];
    plain.append(text.starts_with('"') ? JsonScanner(text).read_string() : std::string(text));
  }
  return plain;
}

}  // namespace

IntegerRange Column::integer_range() const {
  if (as_text_) return text_integers_;
  std::int64_t least = 0;
  std::int64_t greatest = 0;
  for (const std::int64_t value : numbers_.as<std::int64_t>()) {
    least = std::min(least, value);
    greatest = std::max(greatest, value);
  }
  return {.negative = least < 0, .beyond_double = !fits_double(least) || !fits_double(greatest)};
}

Shape Column::shape() const {
  if (fields_) return fields_->shape();
  Shape shape{.kind = kind_};
  if (kind_ == Kind::integer) shape.integers = integer_range();
  if (items_) shape.children.push_back(items_->shape());
  return shape;
}

void Column::write_json(std::size_t index, Bytes& out) const {
  if (kind_ == Kind::null || nulls_[index]) {
    out.append("null");
  } else if (as_text_) {
    out.append(strings_[index]);
  } else if (kind_ == Kind::boolean) {
    out.append(marks_[index] ? "true" : "false");
  } else if (kind_ == Kind::integer) {
    forms::append_integer(numbers_.as<std::int64_t>()[index], out);
  } else if (kind_ == Kind::floating && marks_[index]) {
    forms::append_integer(static_cast<std::int64_t>(numbers_.as<double>()[index]), out);
  } else if (kind_ == Kind::floating) {
    forms::append_float(numbers_.as<double>()[index], out);
  } else if (kind_ == Kind::string) {
    forms::append_json_string(strings_[index], out);
  } else if (kind_ == Kind::object) {
    fields_->write_json(index, out);
  } else {
    write_items(index, out);
  }
}

void Column::write_items(std::size_t index, Bytes& out) const {
  const bool is_map = kind_ == Kind::map;
  out.push(is_map ? '{' : '[');
  for (std::size_t item = ends_.begin_of(index); item < ends_.end_of(index); ++item) {
    if (item > ends_.begin_of(index)) out.push(',');
    if (is_map) {
      forms::append_json_string(strings_[item], out);
      out.push(':');
    }
    items_->write_json(item, out);
  }
  out.push(is_map ? '}' : ']');
}

void Column::convert_to_floating() {
  for (std::int64_t& value : numbers_.as<std::int64_t>()) {
    value = std::bit_cast<std::int64_t>(static_cast<double>(value));
  }
  marks_.set(0, length_);
  kind_ = Kind::floating;
}

void Column::convert_to_text() {
  if (as_text_) return;
  Column text(numbers_.budget());
  for (std::size_t i = 0; i < length_; ++i) {
    if (!nulls_[i]) write_json(i, text.strings_.bytes);
    text.strings_.end_value();
  }
  text.kind_ = kind_;
  text.as_text_ = true;
  text.text_integers_ = text_integers_;
  text.length_ = length_;
  text.nulls_ = std::move(nulls_);
  *this = std::move(text);
}

void Column::convert_to_json() {
  convert_to_text();
  kind_ = Kind::json;
}

ArrayData Column::finish_integers(const DataType& type) {
  const bool as_decimal = type->id() == arrow::Type::DECIMAL128;
  if (!as_text_ && !as_decimal) {
    return make_array(type, length_, std::move(nulls_), {numbers_.to_arrow()});
  }
  Bytes values(numbers_.budget());
  for (std::size_t i = 0; i < length_; ++i) {
    arrow::Decimal128 value;
    if (!nulls_[i]) {
      value = as_text_ ? unwrap(arrow::Decimal128::FromString(strings_[i]))
                       : arrow::Decimal128(numbers_.as<std::int64_t>()[i]);
    }
    if (as_decimal) {
      values.push(value.native_endian_array());
    } else {
      values.push(value.low_bits());
    }
  }
  return make_array(type, length_, std::move(nulls_), {values.to_arrow()});
}

ArrayData Column::finish(const Shape& target, const DataType& type) && {
  if (kind_ == Kind::null) return null_array(type, length_);
  if (target.kind == Kind::json) convert_to_json();
  if (target.kind == Kind::string && kind_ != Kind::string) {
    convert_to_json();
    return unquoted(strings_).finish(type, length_, std::move(nulls_));
  }
  if (target.kind == Kind::floating && kind_ == Kind::integer) convert_to_floating();
  if (target.kind == Kind::map && kind_ == Kind::object) convert_to_map();
  if (kind_ != target.kind) {  // Only a declared struct can be narrower than its values.
    throw Error(
        ErrorCode::limit_exceeded,
        fmt("an object has over {} different keys, too many for a struct. Declare it a map.",
            with_commas(max_object_keys)));
  }
  numbers_.shrink();

  switch (kind_) {
    case Kind::boolean:
      return make_array(type, length_, std::move(nulls_), {marks_.finish(length_)});
    case Kind::integer:
      return finish_integers(type);
    case Kind::floating:
      return make_array(type, length_, std::move(nulls_), {numbers_.to_arrow()});
    case Kind::list:
      return make_array(type, length_, std::move(nulls_), {ends_.finish(length_)},
                        {std::move(*items_).finish(target.children[0], type->field(0)->type())});
    case Kind::map: {
      const DataType& value_type = static_cast<const arrow::MapType&>(*type).item_type();
      ArrayData keys = strings_.finish(arrow::utf8(), items_->length_, Flags(numbers_.budget()));
      return make_map(type, length_, std::move(nulls_), std::move(ends_), std::move(keys),
                      std::move(*items_).finish(target.children[0], value_type));
    }
    case Kind::object: {
      std::vector<ArrayData> children;
      for (const auto& field : type->fields()) {
        const std::size_t i = children.size();
        children.push_back(
            fields_->finish(target.names[i], length_, target.children[i], field->type()));
      }
      return make_array(type, length_, std::move(nulls_), {}, std::move(children));
    }
    default:
      return strings_.finish(type, length_, std::move(nulls_));
  }
}

}  // namespace streammill::json

// How a Column takes values. column_convert.cpp has how it changes type and becomes Arrow.

#include "codec/json/column.h"

#include <cmath>
#include <limits>

#include "codec/json/fields.h"
#include "codec/json/forms.h"
#include "codec/json/parser.h"

namespace streammill::json {
namespace {

using simdjson::dom::element_type;

void write_element(const Element& value, Bytes& out);

void write_list(const Element& list, Bytes& out) {
  char separator = '[';
  const simdjson::dom::array items = list.get_array().value_unsafe();
  for (const Element item : items) {
    out.push(std::exchange(separator, ','));
    write_element(item, out);
  }
  out.append(separator == '[' ? "[]" : "]");
}

void write_object(const Element& object, Bytes& out) {
  char separator = '{';
  for (const auto& [key, value] : distinct_entries(object)) {
    out.push(std::exchange(separator, ','));
    forms::append_json_string(key, out);
    out.push(':');
    write_element(value, out);
  }
  out.append(separator == '{' ? "{}" : "}");
}

/// Must agree to the byte with Column::write_json.
void write_element(const Element& value, Bytes& out) {
  if (value.is_array()) {
    write_list(value, out);
  } else if (value.is_object()) {
    write_object(value, out);
  } else if (value.is_string()) {
    const std::string_view text = value.get_string().value_unsafe();
    if (const auto number = special_number(text)) {
      out.append(*number);
    } else {
      forms::append_json_string(text, out);
    }
  } else if (value.is_bool()) {
    out.append(value.get_bool().value_unsafe() ? "true" : "false");
  } else if (value.is_int64()) {
    forms::append_integer(value.get_int64().value_unsafe(), out);
  } else if (value.is_uint64()) {
    forms::append_integer(value.get_uint64().value_unsafe(), out);
  } else if (value.is_null()) {
    out.append("null");
  } else {
    forms::append_float(value.get_double().value_unsafe(), out);
  }
}

}  // namespace

Column::Column(const Budget& budget)
    : nulls_(budget), marks_(budget), numbers_(budget), strings_(budget), ends_(budget) {}
Column::Column(Column&&) noexcept = default;
Column& Column::operator=(Column&&) noexcept = default;
Column::~Column() = default;

void Column::append(const Element& value) {
  switch (value.type()) {
    case element_type::STRING: {
      const std::string_view text = value.get_string().value_unsafe();
      if (const auto number = special_number(text)) {
        append_special_number(*number);
      } else if (accepts(Kind::string)) {
        strings_.append_padded(text);
      }
      break;
    }
    case element_type::INT64:
      append_integer(value.get_int64().value_unsafe());
      break;
    case element_type::UINT64:
      append_wide_integer(std::to_string(value.get_uint64().value_unsafe()));
      break;
    case element_type::DOUBLE:
      append_floating(value.get_double().value_unsafe());
      break;
    case element_type::BOOL:
      if (accepts(Kind::boolean) && value.get_bool().value_unsafe()) marks_.set(length_);
      break;
    case element_type::ARRAY:
      if (accepts(Kind::list)) append_list(value);
      break;
    case element_type::OBJECT:
      append_object(value);
      break;
    default:
      append_nulls(1);
      return;
  }
  // Each case above leaves a value that must be text to this one place.
  if (as_text_) [[unlikely]] {
    write_element(value, strings_.bytes);
    strings_.end_value();
  }
  ++length_;
}

void Column::append_nulls(std::size_t count) {
  if (kind_ != Kind::null) {
    nulls_.set(length_, length_ + count);
    fill_slots(length_ + count);
  }
  length_ += count;
}

void Column::append_integer(std::int64_t value) {
  if (kind_ == Kind::floating && fits_double(value)) {
    marks_.set(length_);
    numbers_.push(static_cast<double>(value));
  } else if (accepts(Kind::integer)) {
    if (as_text_) {
      text_integers_.negative = text_integers_.negative || value < 0;
    } else {
      numbers_.push(value);
    }
  }
}

void Column::append_wide_integer(std::string_view digits) {
  const bool negative = digits.starts_with('-');
  if (!accepts(digits.size() - (negative ? 1 : 0) > max_integer_digits ? Kind::json
                                                                       : Kind::integer) ||
      kind_ == Kind::json) {
    return;
  }
  constexpr std::string_view largest_uint64 = "18446744073709551615";
  text_integers_ = integer_range();
  text_integers_.include(
      {.negative = negative,
       .beyond_double = true,
       .beyond_int64 = true,
       .beyond_uint64 = !negative && std::pair(digits.size(), digits) >
                                         std::pair(largest_uint64.size(), largest_uint64)});
  convert_to_text();
}

void Column::append_floating(double value) {
  if (kind_ == Kind::integer && !integer_range().beyond_double) [[unlikely]]
    convert_to_floating();
  if (accepts(Kind::floating)) numbers_.push(value);
}

void Column::append_special_number(std::string_view text) {
  if (text == "NaN") {
    append_floating(std::numeric_limits<double>::quiet_NaN());
  } else if (text.ends_with("Infinity")) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    append_floating(text.starts_with('-') ? -infinity : infinity);
  } else {
    append_wide_integer(text);
  }
}

void Column::append_list(const Element& list) {
  const simdjson::dom::array items = list.get_array().value_unsafe();
  for (const Element item : items) items_->append(item);
  ends_.push(items_->length_);
}

void Column::append_object(const Element& object) {
  if (kind_ != Kind::map) {
    if (!accepts(Kind::object) || fields_->set(length_, object)) return;
    convert_to_map();
  }
  append_entries(object);
}

void Column::append_entries(const Element& object) {
  for (const auto& [key, value] : distinct_entries(object)) {
    strings_.append(key);
    items_->append(value);
  }
  ends_.push(items_->length_);
}

bool Column::adopt(Kind kind) {
  if (kind_ != Kind::null) {
    convert_to_json();
    return false;
  }
  kind_ = kind;
  as_text_ = kind == Kind::json;
  if (kind == Kind::object) fields_ = Fields::nested(numbers_.budget());
  if (kind == Kind::list || kind == Kind::map) items_ = std::make_unique<Column>(numbers_.budget());
  append_nulls(std::exchange(length_, 0));
  return true;
}

void Column::fill_slots(std::size_t length) {
  if (as_text_ || kind_ == Kind::string) {
    strings_.offsets.pad_to(length);
  } else if (kind_ == Kind::integer || kind_ == Kind::floating) {
    numbers_.fill((length * sizeof(std::int64_t)) - numbers_.size(), 0);
  } else if (items_) {
    ends_.pad_to(length);
  }
}

void Column::shrink() {
  numbers_.shrink();
  strings_.shrink();
  ends_.shrink();
  if (items_) items_->shrink();
  if (fields_) fields_->shrink();
}

void Column::convert_to_map() {
  Column map(numbers_.budget());
  map.adopt(Kind::map);
  Parser parser;
  Bytes text(numbers_.budget());
  for (std::size_t i = 0; i < length_; ++i) {
    text.truncate(0);
    write_json(i, text);
    map.append(parser.parse(text.view()));
  }
  *this = std::move(map);
}

}  // namespace streammill::json

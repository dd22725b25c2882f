#include "codec/json/misfit.h"

#include <algorithm>

#include "base/text.h"
#include "schema/declared.h"

namespace streammill::json {
namespace {

struct Misfit {
  std::string path;
  std::string_view found;
};

std::optional<std::string_view> special_number_in(const Element& value) {
  return value.is_string() ? special_number(value.get_string().value_unsafe()) : std::nullopt;
}

bool is_wide_integer(const Element& value) {
  const auto special = special_number_in(value);
  return special && special->back() >= '0' && special->back() <= '9';
}

bool fits_integers(const Element& value, const IntegerRange& range) {
  if (!range.beyond_int64) return value.is_int64();
  if (!range.negative) return value.is_uint64();
  if (!is_wide_integer(value)) return value.is_int64() || value.is_uint64();
  const std::string_view digits = *special_number_in(value);
  return digits.size() - (digits.starts_with('-') ? 1 : 0) <= max_integer_digits;
}

bool fits_floating(const Element& value) {
  if (value.is_int64()) return fits_double(value.get_int64().value_unsafe());
  return value.type() == simdjson::dom::element_type::DOUBLE ||
         (special_number_in(value) && !is_wide_integer(value));
}

bool fits_kind(const Element& value, const Shape& shape) {
  switch (shape.kind) {
    case Kind::null:
      return false;
    case Kind::boolean:
      return value.is_bool();
    case Kind::integer:
      return fits_integers(value, shape.integers);
    case Kind::floating:
      return fits_floating(value) ||
             (is_decimal(shape) && (value.is_number() || is_wide_integer(value)));
    case Kind::string:
      return value.is_string() && !special_number_in(value);
    case Kind::list:
      return value.is_array();
    default:
      return value.is_object();
  }
}

std::optional<Misfit> find_misfit(const Element& value, const Shape& shape);

std::optional<Misfit> find_in_entries(const Element& object, const Shape& shape) {
  for (const auto& [key, value] : distinct_entries(object)) {
    const auto index =
        static_cast<std::size_t>(std::ranges::find(shape.names, key) - shape.names.begin());
    if (index == shape.children.size()) continue;  // A map has no names and one child.
    if (auto found = find_misfit(value, shape.children[index])) {
      found->path.insert(0, "." + std::string(key));
      return found;
    }
  }
  return std::nullopt;
}

std::optional<Misfit> find_misfit(const Element& value, const Shape& shape) {
  if (value.is_null() || shape.kind == Kind::json) return std::nullopt;
  if (!fits_kind(value, shape)) return Misfit{.found = kind_of(value)};
  if (value.is_object()) return find_in_entries(value, shape);
  if (!value.is_array()) return std::nullopt;
  const simdjson::dom::array items = value.get_array().value_unsafe();
  for (const Element item : items) {
    if (auto found = find_misfit(item, shape.children.front())) return found;
  }
  return std::nullopt;
}

}  // namespace

std::string_view kind_of(const Element& value) {
  if (value.is_object()) return "an object";
  if (value.is_array()) return "an array";
  if (value.is_bool()) return "a boolean";
  if (value.is_null()) return "null";
  return value.is_string() && !special_number_in(value) ? "a string" : "a number";
}

std::optional<std::string> misfit(const Element& object, const Shape& shape) {
  const std::optional<Misfit> found = find_in_entries(object, shape);
  if (!found) return std::nullopt;
  return fmt("{} holds {} that does not fit the schema", in_quotes(found->path.substr(1)),
             found->found);
}

}  // namespace streammill::json

#include "schema/shape.h"

#include <unordered_map>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace streammill {
namespace {

void widen_fields(Shape& object, const Shape& other) {
  std::unordered_map<std::string, std::size_t> index;
  if (object.names != other.names) {
    for (const std::string& name : object.names) index.emplace(name, index.size());
  }
  const bool same_names = index.empty() && !object.names.empty();
  for (std::size_t i = 0; i < other.names.size(); ++i) {
    const std::size_t at =
        same_names ? i : index.try_emplace(other.names[i], object.names.size()).first->second;
    if (at == object.names.size()) {
      object.names.push_back(other.names[i]);
      object.children.emplace_back();
    }
    widen(object.children[at], other.children[i]);
  }
}

void turn_into_map(Shape& shape) {
  Shape value;
  for (const Shape& child : shape.children) widen(value, child);
  shape = {.kind = Kind::map, .children = {std::move(value)}};
}

bool is_exact_as_double(const Shape& shape) {
  return shape.kind == Kind::floating ||
         (shape.kind == Kind::integer && !shape.integers.beyond_double);
}

bool has_keys(const Shape& shape) { return shape.kind == Kind::object || shape.kind == Kind::map; }

}  // namespace

void IntegerRange::include(const IntegerRange& other) {
  negative = negative || other.negative;
  beyond_double = beyond_double || other.beyond_double;
  beyond_int64 = beyond_int64 || other.beyond_int64;
  beyond_uint64 = beyond_uint64 || other.beyond_uint64;
}

void widen(Shape& shape, const Shape& other) {
  if (other.kind == Kind::null) return;
  if (shape.kind == Kind::null) {
    shape = other;
  } else if (shape.kind == Kind::object && other.kind == Kind::object) {
    widen_fields(shape, other);
    if (shape.names.size() > max_object_keys) turn_into_map(shape);
  } else if (has_keys(shape) && has_keys(other)) {
    if (shape.kind == Kind::object) turn_into_map(shape);
    for (const Shape& child : other.children) widen(shape.children.front(), child);
  } else if (shape.kind == other.kind) {
    shape.integers.include(other.integers);
    if (shape.kind == Kind::list) widen(shape.children.front(), other.children.front());
  } else {
    shape = {.kind = is_exact_as_double(shape) && is_exact_as_double(other) ? Kind::floating
                                                                            : Kind::json};
  }
}

void widen_row(Shape& row, const Shape& other) {
  row.kind = Kind::object;
  widen_fields(row, other);
  if (row.names.size() > max_columns) throw_too_many_columns();
}

bool only_fills_in(const Shape& shape, const Shape& wider) {
  if (shape.kind == Kind::null) return true;
  if (shape.kind != wider.kind || shape.integers.beyond_int64 != wider.integers.beyond_int64) {
    return false;
  }
  for (std::size_t i = 0; i < shape.children.size(); ++i) {
    if (!only_fills_in(shape.children[i], wider.children[i])) return false;
  }
  return true;
}

void throw_too_many_columns() {
  throw Error(ErrorCode::limit_exceeded,
              fmt("the messages have more than {} different top-level fields, which is the limit "
                  "on columns. Choose some with columns, or read the values with format 'text'.",
                  with_commas(max_columns)));
}

}  // namespace streammill

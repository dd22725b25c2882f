#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/memory.h"
#include "codec/record/value.h"

// JSON whose numbers keep their digits, as keys and decimals must.

namespace streammill::land {

using record::Value;

/// Nothing unless `text` is JSON. What is taken from the result lasts only as long as it does.
std::optional<Value> try_json(std::string_view text);

/// The last member of that name. Nothing if there is none, or `object` is no object.
std::optional<Value> find_member(const Value& object, std::string_view name);
/// The same, with null for nothing.
Value member(const Value& object, std::string_view name);

[[nodiscard]] inline bool is_null(const Value& value) { return value.kind == Value::Kind::null; }
[[nodiscard]] inline bool is_object(const Value& value) {
  return value.kind == Value::Kind::object;
}
/// Empty unless it is text.
[[nodiscard]] inline std::string_view text_in(const Value& value) {
  return value.kind == Value::Kind::text ? value.text : std::string_view();
}

/// Bytes become base64, and times their nanoseconds. Throws record::Misfit for text that is not
/// UTF-8.
void append_json(const Value& value, Bytes& out);
/// The same, with `append_part` for the items of a list and the values of an object.
void append_json(const Value& value, Bytes& out, void (*append_part)(const Value&, Bytes&));
std::string json_of(const Value& value);

}  // namespace streammill::land

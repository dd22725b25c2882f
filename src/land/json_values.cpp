#include "land/json_values.h"

#include "base/text.h"
#include "codec/json/forms.h"
#include "codec/record/exact.h"

namespace streammill::land {
namespace {

using Kind = Value::Kind;

void append_parts(const Value& value, Bytes& out, void (*append_part)(const Value&, Bytes&)) {
  const bool has_names = is_object(value);
  out.push(has_names ? '{' : '[');
  for (std::int64_t i = 0; i < value.size; ++i) {
    if (i > 0) out.push(',');
    if (has_names) {
      const std::size_t start = out.size();
      append_json(value.key(i), out);
      forms::quote_as_name(start, out);
      out.push(':');
    }
    append_part(value.item(i), out);
  }
  out.push(has_names ? '}' : ']');
}

}  // namespace

std::optional<Value> try_json(std::string_view text) {
  try {
    return record::parse_json(text);
  } catch (const record::Misfit&) {
    return std::nullopt;
  }
}

std::optional<Value> find_member(const Value& object, std::string_view name) {
  if (!is_object(object)) return std::nullopt;
  for (std::int64_t i = object.size - 1; i >= 0; --i) {
    if (object.key(i).text == name) return object.item(i);
  }
  return std::nullopt;
}

Value member(const Value& object, std::string_view name) {
  return find_member(object, name).value_or(Value());
}

void append_json(const Value& value, Bytes& out) { append_json(value, out, append_json); }

void append_json(const Value& value, Bytes& out, void (*append_part)(const Value&, Bytes&)) {
  switch (value.kind) {
    case Kind::null:
      out.append("null");
      break;
    case Kind::boolean:
      out.append(value.number != 0 ? "true" : "false");
      break;
    case Kind::real:
      forms::append_float(value.real, out);
      break;
    case Kind::decimal:
      if (value.spelled) {
        out.append(value.text);
      } else {
        record::as_decimal(value).append_to(out);
      }
      break;
    case Kind::text:
      if (!is_utf8(value.text)) throw record::Misfit("holds text that is not UTF-8.");
      forms::append_json_string(value.text, out);
      break;
    case Kind::bytes:
      out.push('"');
      forms::append_base64(value.text, out);
      out.push('"');
      break;
    case Kind::list:
    case Kind::object:
      append_parts(value, out, append_part);
      break;
    default:
      record::Decimal::of(value.number).append_to(out);
  }
}

std::string json_of(const Value& value) {
  thread_local Bytes json = Bytes::unlimited();
  json.truncate(0);
  append_json(value, json);
  return std::string(json.view());
}

}  // namespace streammill::land

#include "land/debezium/mongo.h"

#include "base/base64.h"
#include "base/text.h"
#include "codec/json/forms.h"
#include "codec/json/scanner.h"
#include "codec/record/exact.h"
#include "land/debezium/payloads.h"

namespace streammill::land::debezium {
namespace {

using Kind = Value::Kind;

/// The one key of a wrapper such as {"$oid": …}. Empty for anything else.
std::string_view wrapper_of(const Value& value) {
  return is_object(value) && value.size == 1 ? value.key(0).text : "";
}

void append_date(const Value& date, Bytes& out) {
  Value count = wrapper_of(date) == "$numberLong" ? date.item(0) : date;
  if (date.kind == Kind::text) {
    append_json(date, out);
    return;
  }
  if (count.kind == Kind::text) count.kind = Kind::decimal;
  out.push('"');
  forms::append_date_time({.count = record::as_integer<std::int64_t>(count), .digits = 3}, out);
  out.append("Z\"");
}

/// In either form: {"$binary": {"base64", "subType"}}, or {"$binary", "$type"}.
bool append_if_uuid(const Value& value, Bytes& out) {
  const Value binary = value.size <= 2 ? member(value, "$binary") : Value();
  const bool is_nested = is_object(binary);
  const Value subtype = is_nested ? member(binary, "subType") : member(value, "$type");
  std::string bytes;
  if (text_in(subtype) != "04" ||
      !from_base64(text_in(is_nested ? member(binary, "base64") : binary), bytes) ||
      bytes.size() != 16) {
    return false;
  }
  out.push('"');
  forms::append_uuid(bytes, out);
  out.push('"');
  return true;
}

/// Returns false for what has no plainer form, which stays as it is.
bool append_unwrapped(const Value& value, Bytes& out) {
  const std::string_view wrapper = wrapper_of(value);
  if (!wrapper.starts_with('$')) return is_object(value) && append_if_uuid(value, out);
  const Value inner = value.item(0);
  const std::string_view text = text_in(inner);
  if (wrapper == "$oid" || wrapper == "$numberDecimal" || wrapper == "$symbol" ||
      wrapper == "$uuid" || (wrapper == "$numberDouble" && text == "NaN")) {
    append_json(inner, out);
  } else if (wrapper == "$date") {
    append_date(inner, out);
  } else if ((wrapper == "$numberLong" || wrapper == "$numberInt" || wrapper == "$numberDouble") &&
             (is_json_number(text) || text == "Infinity" || text == "-Infinity")) {
    out.append(text);
  } else {
    return append_if_uuid(value, out);
  }
  return true;
}

void append_plain(const Value& value, Bytes& out) {
  if (!append_unwrapped(value, out)) append_json(value, out, append_plain);
}

MongoDocument plain_document(const Value& document) {
  MongoDocument plain;
  Bytes json = Bytes::unlimited();
  json.push('{');
  for (std::int64_t i = 0; i < document.size; ++i) {
    const Value name = document.key(i);
    const Value value = document.item(i);
    if (i > 0) json.push(',');
    append_json(name, json);
    json.push(':');
    const std::size_t start = json.size();
    record::within(name.text, [&] { append_plain(value, json); });
    if (name.text != "_id") {
      if (wrapper_of(value) == "$date") plain.dates.emplace_back(name.text);
    } else if (json.view()[start] == '{') {
      // A key cannot be nested.
      forms::quote_as_name(start, json);
    }
  }
  json.push('}');
  plain.fields = record::parse_json(json.view());
  plain.fields.cell_json = {};
  return plain;
}

}  // namespace

MongoDocument MongoDocument::parse(std::string_view text, std::string_view what) {
  const Value document = try_json(text).value_or(Value());
  if (!is_object(document)) throw Unusable(fmt("{} is not the JSON of a document", what));
  return plain_document(document);
}

MongoDocument MongoDocument::of_id(std::string_view text) {
  const std::string id =
      try_json(text) ? std::string(text) : json_of({.kind = Kind::text, .text = text});
  return parse(fmt("{{\"_id\":{}}}", id), "its key");
}

}  // namespace streammill::land::debezium

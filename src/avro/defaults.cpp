#include "avro/defaults.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <limits>
#include <utility>

#include "avro/binary.h"
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"

namespace streammill::avro {
namespace {

using Json = nlohmann::json;

constexpr std::int64_t max_work = 4'000'000;

/// A default spells each byte as the character of that number.
std::optional<std::string> bytes_of(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    const CodePoint point = first_code_point(text);
    if (point.size == 0 || point.value > 0xFF) return std::nullopt;
    bytes.push_back(static_cast<char>(point.value));
    text.remove_prefix(point.size);
  }
  return bytes;
}

bool append_text(const Type& type, const std::string& text, Bytes& out) {
  if (type.kind == Kind::enumeration) {
    const auto symbol = std::ranges::find(type.symbols, text);
    append_long(symbol - type.symbols.begin(), out);
    return symbol != type.symbols.end();
  }
  const auto bytes = type.kind == Kind::string ? text : bytes_of(text);
  if (!bytes) return false;
  if (type.kind != Kind::fixed) append_size(bytes->size(), out);
  out.append(*bytes);
  return type.kind != Kind::fixed || bytes->size() == type.size;
}

template <class Integer>
bool append_integer(const Json& value, Bytes& out) {
  if (!is_integer<Integer>(value)) return false;
  append_long(value.get<std::int64_t>(), out);
  return true;
}

template <class Float>
bool append_float(const Json& value, Bytes& out) {
  using Limits = std::numeric_limits<Float>;
  if (value.is_number()) {
    out.push(value.get<Float>());
  } else if (value == "NaN") {
    out.push(Limits::quiet_NaN());
  } else if (value == "Infinity" || value == "-Infinity") {
    out.push(value == "Infinity" ? Limits::infinity() : -Limits::infinity());
  } else {
    return false;
  }
  return true;
}

}  // namespace

std::optional<std::string> Defaults::encode(const Field& field) {
  const auto found = declared_.find(&field);
  out_.truncate(0);
  if (found == declared_.end() || !append(*field.type, *found->second, 0)) return std::nullopt;
  return std::string(out_.view());
}

void Defaults::spend(std::size_t work) {
  work_ += work;
  if (std::cmp_less_equal(work_, max_work)) return;
  throw Error(ErrorCode::invalid_schema,
              fmt("the Avro schema's defaults expand to more than the limit of {} values and "
                  "bytes. Make them smaller.",
                  with_commas(max_work)));
}

bool Defaults::append(const Type& type, const Json& value, int depth) {
  spend(1);
  if (depth > max_schema_depth) return false;
  switch (type.kind) {
    case Kind::null:
      return value.is_null();
    case Kind::boolean:
      out_.push(value == true);
      return value.is_boolean();
    case Kind::int32:
      return append_integer<std::int32_t>(value, out_);
    case Kind::int64:
      return append_integer<std::int64_t>(value, out_);
    case Kind::float32:
      return append_float<float>(value, out_);
    case Kind::float64:
      return append_float<double>(value, out_);
    case Kind::record:
      return value.is_object() && append_record(type, value, depth + 1);
    case Kind::array:
      return value.is_array() && append_items(type, value, depth + 1);
    case Kind::map:
      return value.is_object() && append_items(type, value, depth + 1);
    case Kind::choice:
      return append_choice(type, value, depth + 1);
    default:
      if (!value.is_string()) return false;
      const auto& text = value.get_ref<const std::string&>();
      spend(text.size() + (type.symbols.size() / 64));
      return append_text(type, text, out_);
  }
}

bool Defaults::append_record(const Type& type, const Json& value, int depth) {
  return std::ranges::all_of(type.fields, [&](const Field& field) {
    if (const auto given = value.find(field.name); given != value.end()) {
      return append(*field.type, *given, depth);
    }
    const auto own = declared_.find(&field);
    return own != declared_.end() && append(*field.type, *own->second, depth);
  });
}

bool Defaults::append_items(const Type& type, const Json& value, int depth) {
  if (!value.empty()) append_size(value.size(), out_);
  for (const auto& item : value.items()) {
    if (type.kind == Kind::map) {
      spend(item.key().size());
      append_bytes(item.key(), out_);
    }
    if (!append(*type.items, item.value(), depth)) return false;
  }
  append_size(0, out_);
  return true;
}

bool Defaults::append_choice(const Type& type, const Json& value, int depth) {
  const std::size_t start = out_.size();
  for (std::size_t index = 0; index < type.branches.size(); ++index) {
    out_.truncate(start);
    append_size(index, out_);
    if (append(*type.branches[index], value, depth)) return true;
  }
  return false;
}

}  // namespace streammill::avro

#include "codec/record/derived.h"

#include <arrow/extension_type.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "base/text.h"
#include "codec/json/encoder.h"
#include "schema/markers.h"
#include "schema/names.h"

namespace streammill::record {
namespace {

using Kind = Plain::Kind;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool is_name_letter(char letter) {
  return is_digit(letter) || letter == '_' || (letter >= 'a' && letter <= 'z') ||
         (letter >= 'A' && letter <= 'Z');
}

std::string valid_name(std::string name) {
  std::ranges::replace_if(name, [](char letter) { return !is_name_letter(letter); }, '_');
  return name.empty() || is_digit(name.front()) ? '_' + name : name;
}

Kind scalar_kind(const arrow::Field& field) {
  const arrow::Type::type id = field.type()->id();
  if (id == arrow::Type::NA) return Kind::null;
  if (id == arrow::Type::BOOL) return Kind::boolean;
  if (arrow::is_integer(id)) return Kind::integer;
  if (arrow::is_floating(id)) return Kind::real;
  if (arrow::is_decimal(id)) return Kind::decimal;
  if (arrow::is_string(id) || id == arrow::Type::STRING_VIEW) return Kind::text;
  if (arrow::is_binary(id) || id == arrow::Type::BINARY_VIEW) return Kind::bytes;
  if (id == arrow::Type::FIXED_SIZE_BINARY) return Kind::bytes;
  if (id == arrow::Type::DATE32 || id == arrow::Type::DATE64) return Kind::date;
  if (id == arrow::Type::TIME32 || id == arrow::Type::TIME64) return Kind::time;
  if (id == arrow::Type::TIMESTAMP) return Kind::timestamp;
  if (id == arrow::Type::DURATION) return Kind::duration;
  throw Error(ErrorCode::invalid_argument,
              fmt("no schema can be derived for {}, whose type is {}. Cast it to another.",
                  in_quotes(field.name()), field.type()->ToString()));
}

}  // namespace

Plain plain_type(const arrow::Field& field) {
  const auto& type = field.type();
  if (holds_json_text(field)) return {.kind = Kind::json, .type = type};
  if (const auto* coded = dynamic_cast<const arrow::DictionaryType*>(type.get())) {
    return plain_type(*field.WithType(coded->value_type()));
  }
  if (const auto* runs = dynamic_cast<const arrow::RunEndEncodedType*>(type.get())) {
    return plain_type(*field.WithType(runs->value_type()));
  }
  if (const auto* extension = dynamic_cast<const arrow::ExtensionType*>(type.get())) {
    if (extension->extension_name() == "arrow.uuid") return {.kind = Kind::uuid, .type = type};
    return plain_type(*field.WithType(extension->storage_type()));
  }
  if (type->id() == arrow::Type::STRUCT) {
    return {.kind = Kind::structure, .type = type, .parts = type->fields()};
  }
  if (dynamic_cast<const arrow::BaseListType*>(type.get()) == nullptr) {
    return {.kind = scalar_kind(field), .type = type};
  }
  const arrow::FieldVector& pair = type->field(0)->type()->fields();
  const bool is_marked = has_marker(field, map_marker);
  if (type->id() == arrow::Type::MAP || (is_marked && pair.size() == 2)) {
    return {.kind = Kind::map, .type = type, .parts = pair};
  }
  return {.kind = Kind::list, .type = type, .parts = type->fields()};
}

void check_field_name(const std::string& name, std::string_view format) {
  if (valid_name(name) == name) return;
  throw Error(ErrorCode::invalid_argument,
              fmt("{} cannot name a field {}: it allows ASCII letters, digits and _, and no digit "
                  "first. Rename it, say to {}.",
                  format, in_quotes(name), in_quotes(valid_name(name))));
}

std::string valid_full_name(std::string_view name) {
  std::vector<std::string> parts = split(name, '.');
  if (parts.empty()) parts.emplace_back();
  std::ranges::transform(parts, parts.begin(), valid_name);
  return join(parts, ".");
}

std::string type_name_for(std::string_view field, std::set<std::string>& taken) {
  std::string stem;
  for (std::string word : split(field, '_')) {
    if (!word.empty()) word.front() = static_cast<char>(std::toupper(word.front()));
    stem += word;
  }
  stem = valid_name(stem);
  std::string name = stem;
  for (int number = 2; !taken.insert(name).second; ++number) name = fmt("{}{}", stem, number);
  return name;
}

}  // namespace streammill::record

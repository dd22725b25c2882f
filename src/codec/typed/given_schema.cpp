#include "codec/typed/given_schema.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/text.h"
#include "codec/typed/schema_json.h"
#include "codec/typed/schema_text.h"
#include "config/home.h"

namespace streammill {
namespace {

using Json = nlohmann::ordered_json;

[[noreturn]] void refuse(const std::string& message) {
  throw Error(ErrorCode::invalid_schema, message);
}

/// Runs `work`, and names the source in its error.
template <class Work>
auto labelled(const SchemaSource& source, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    refuse(fmt("cannot use {}: {}", source.label, error.what()));
  }
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool is_avro_primitive(std::string_view name) {
  return is_one_of(name, {"null", "boolean", "int", "long", "float", "double", "bytes", "string"});
}

bool names_file(const std::string& text) {
  if (std::error_code unreadable; std::filesystem::exists(text, unreadable)) return true;
  return text.find_first_of("{[\"\n;") == std::string::npos && !is_avro_primitive(text) &&
         !trim(text).empty();
}

/// A set's first file, and that file's name, are both field 1.
bool is_descriptor_set(std::string_view bytes) {
  if (!bytes.starts_with('\n')) return false;
  std::size_t at = 1;
  while (at < bytes.size() && static_cast<unsigned char>(bytes[at]) >= 0x80) ++at;
  return bytes.substr(std::min(at + 1, bytes.size())).starts_with('\n') &&
         bytes.find('\x12') != std::string_view::npos;
}

/// `automatic` where it could be either Avro or JSON Schema.
Format format_of(const Json& schema) {
  if (!schema.is_object()) return Format::avro;
  for (const char* word : {"fields", "symbols", "logicalType"}) {
    if (schema.contains(word)) return Format::avro;
  }
  for (const char* word : {"$schema", "properties", "$ref", "oneOf", "anyOf", "allOf"}) {
    if (schema.contains(word)) return Format::json;
  }
  const auto type = schema.find("type");
  if (type == schema.end() || type->is_array()) return Format::json;
  const std::string name = type->is_string() ? type->get<std::string>() : "";
  if (is_one_of(name, {"object", "integer", "number"})) return Format::json;
  return is_one_of(name, {"string", "boolean", "null", "array"}) ? Format::automatic : Format::avro;
}

/// The schema inside a registry's saved reply, or inside the string that was copied out of one.
std::optional<std::string> wrapped_in(const Json& document) {
  if (document.is_string()) {
    const std::string text = document.get<std::string>();
    return text.find_first_of("{\"") == std::string::npos ? std::nullopt : std::optional(text);
  }
  if (!document.is_object() || document.contains("type")) return std::nullopt;
  for (const char* name : {"schema", "SchemaDefinition"}) {
    const auto found = document.find(name);
    if (found != document.end() && found->is_string()) return found->get<std::string>();
  }
  return std::nullopt;
}

/// Fills in the text, and the format as far as the text shows it.
void take_text(std::string_view bytes, SchemaSource& source) {
  source.text = tidied_schema(bytes, "it");
  const std::string code(trim(without_comments(source.text)));
  if (code.empty()) refuse("it is empty. Give an Avro schema, a JSON Schema or a .proto file.");
  if (is_avro_primitive(code)) {
    source.text = fmt("\"{}\"", code);
    source.format = Format::avro;
  } else if (begins_as_json(code)) {
    const Json document = parse_schema_json(source.text);
    source.format = format_of(document);
    if (const auto inner = wrapped_in(document)) take_text(*inner, source);
  } else if (code.find("message") != std::string::npos && code.find('{') != std::string::npos) {
    source.format = Format::protobuf;
  } else {
    refuse(
        "it is neither JSON nor a .proto file with a message. Give an Avro schema or a JSON "
        "Schema as JSON, not as IDL or YAML.");
  }
}

}  // namespace

SchemaSource GivenSchema::load(Format format, Role role) const {
  const bool is_file = form == Form::file || (form == Form::text_or_file && names_file(text));
  SchemaSource source{.format = Format::protobuf,
                      .label = is_file ? fmt("the schema in {}", in_quotes(text))
                                       : fmt("the given {}", argument_for(role, "schema")),
                      .rank = INT64_MAX};
  source.text = is_file ? read_schema_file(with_tilde_expanded(text)) : text;
  if (is_file) source.file = absolute(with_tilde_expanded(text));
  labelled(source, [&] {
    if (source.text.size() > max_schema_bytes) {
      refuse(fmt("it is larger than the limit of {}.", format_bytes(max_schema_bytes)));
    }
    source.is_descriptor_set = is_descriptor_set(source.text);
    if (!source.is_descriptor_set) take_text(std::string(source.text), source);
    if (source.format == Format::automatic) {
      source.format = format == Format::json ? Format::json : Format::avro;
    }
    if (format != Format::automatic && format != source.format) {
      refuse(fmt("it is a schema for {}, but {} is '{}'. Change one of them.",
                 name_of(source.format), argument_for(role, "format"), name_of(format)));
    }
  });
  return source;
}

ChosenSchema::ChosenSchema(const SchemaSource& source, const std::string& message)
    : ChosenSchema(labelled(source, [&] { return std::make_shared<CompiledSchema>(source); }),
                   message) {}

ChosenSchema::ChosenSchema(std::shared_ptr<const CompiledSchema> schema, const std::string& message)
    : compiled(std::move(schema)),
      payload(labelled(compiled->source(), [&] { return compiled->payload(message); })) {}

std::string argument_for(Role role, std::string_view name) {
  return fmt("{}{}", role == Role::key ? "key_" : "", name);
}

}  // namespace streammill

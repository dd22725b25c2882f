#include "codec/decode_options.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "codec/typed/given_schema.h"
#include "schema/declared.h"

namespace streammill {
namespace {

using Form = GivenSchema::Form;

[[noreturn]] void refuse(const std::string& message) {
  throw Error(ErrorCode::invalid_argument, message);
}

std::shared_ptr<const PayloadSchema> compiled(const GivenSchema& given, Format format, Role role) {
  const std::string argument = argument_for(role, "schema");
  if (given.form != Form::none && is_undecoded(format)) {
    refuse(fmt("text and bytes have no fields: each {}. Leave out {} or {}.",
               role == Role::key ? "key is in _sm_key" : "value is in _sm_value", argument,
               argument_for(role, "format")));
  }
  if (given.form != Form::none && given.form != Form::columns) {
    return ChosenSchema(given.load(format, role), given.message).payload;
  }
  if (!given.message.empty()) {
    refuse(
        fmt("{} chooses among the messages of a .proto file. Give that as {}, or leave it out: "
            "messages from a registry name their own.",
            argument_for(role, "message"), argument));
  }
  return nullptr;
}

}  // namespace

void DecodeOptions::set_schemas(const GivenSchema& of_values, const GivenSchema& of_keys) {
  if (of_keys.form == Form::columns) {
    refuse(
        "a key is one column of text, so key_schema cannot be an Arrow schema. Give an Avro "
        "schema, a JSON Schema or a .proto file.");
  }
  schema = compiled(of_values, format, Role::value);
  key_schema = compiled(of_keys, key_format, Role::key);
  if (of_values.form == Form::columns) declared = DeclaredSchema::from_arrow(*of_values.columns);
}

void DecodeOptions::validate() const {
  if (is_undecoded(format) && columns && !std::ranges::all_of(*columns, is_metadata_column)) {
    refuse(
        "text and bytes have no fields: each value is in _sm_value. Leave out columns or format.");
  }
  if (registry) return;
  const auto require_schema = [](Format wanted, bool has_schema, Role role) {
    if (!needs_schema(wanted) || has_schema) return;
    refuse(
        fmt("{} '{}' needs the schema that wrote the messages. Give it as {}, or set "
            "schema_registry_url or glue_region on the profile.",
            argument_for(role, "format"), name_of(wanted), argument_for(role, "schema")));
  };
  require_schema(format, schema != nullptr, Role::value);
  require_schema(key_format, key_schema != nullptr, Role::key);
  if (declared && !declared->beyond_json.empty()) refuse(declared->beyond_json);
}

bool DecodeOptions::fixes_columns() const {
  return declared || (schema && schema->codec && !registry);
}

bool DecodeOptions::wants_field(std::string_view name) const {
  const auto among = [](const std::vector<std::string>& names, std::string_view wanted) {
    return std::ranges::find(names, wanted) != names.end();
  };
  // People choose a field by its column's name, which may have a suffix.
  const auto column = [name] {
    return distinct_names({std::string(name)}, {.avoid_metadata = true}).front();
  };
  return (!columns || among(*columns, column())) &&
         (!declared || among(declared->shape.names, name)) && (!query || query->may_use_key(name));
}

}  // namespace streammill

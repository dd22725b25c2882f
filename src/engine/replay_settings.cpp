#include "engine/replay_settings.h"

#include <filesystem>

#include "base/base64.h"
#include "base/text.h"
#include "land/rejects.h"

namespace streammill {
namespace {

using Form = GivenSchema::Form;

std::string property(Role role, std::string_view name) {
  return std::string(land::replay_property::prefix) + argument_for(role, name);
}

void add(lake::Properties& properties, Role role, Format format, const GivenSchema& schema) {
  properties[property(role, "format")] = name_of(format);
  if (schema.form == Form::none || schema.form == Form::columns) return;
  // A file is read again at the replay, since mending it is the usual fix.
  if (const SchemaSource source = schema.load(format, role); !source.file.empty()) {
    properties[property(role, "schema_file")] = to_base64(absolute(source.file).native());
  } else {
    properties[property(role, "schema")] = to_base64(schema.text);
  }
  if (!schema.message.empty()) properties[property(role, "message")] = schema.message;
}

std::string value_of(const lake::Properties& properties, Role role, std::string_view name) {
  const auto found = properties.find(property(role, name));
  return found == properties.end() ? "" : found->second;
}

Format format_of(const lake::Properties& properties, Role role) {
  const std::string name = value_of(properties, role, "format");
  return name.empty() ? Format::automatic : parse_format(name, property(role, "format"));
}

GivenSchema schema_of(const lake::Properties& properties, Role role) {
  for (const auto& [name, form] :
       {std::pair("schema_file", Form::file), std::pair("schema", Form::content)}) {
    GivenSchema schema{.form = form, .message = value_of(properties, role, "message")};
    if (from_base64(value_of(properties, role, name), schema.text) && !schema.text.empty()) {
      return schema;
    }
  }
  return {};
}

}  // namespace

lake::Properties replay_settings(const std::string& target, Format format, Format key_format,
                                 const GivenSchema& values, const GivenSchema& keys) {
  lake::Properties properties;
  if (!target.empty() && target.find(':') == std::string::npos) {
    properties[property(Role::value, "profile")] = target;
  }
  add(properties, Role::value, format, values);
  add(properties, Role::key, key_format, keys);
  return properties;
}

ReplaySettings ReplaySettings::of(const lake::Properties& properties) {
  return {.profile = value_of(properties, Role::value, "profile"),
          .format = format_of(properties, Role::value),
          .key_format = format_of(properties, Role::key),
          .values = schema_of(properties, Role::value),
          .keys = schema_of(properties, Role::key)};
}

}  // namespace streammill

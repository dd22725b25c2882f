#include "cli/schema_options.h"

#include <string>

namespace streammill::cli {

std::vector<Option> with_schema_options(std::vector<Option> options) {
  options.insert(
      options.end(),
      {{.name = "--schema",
        .value = "FILE",
        .help = "Of values: an Avro schema, a JSON Schema or a .proto file, or its text"},
       {.name = "--message", .value = "NAME", .help = "Which message of a .proto file"},
       {.name = "--key-schema", .value = "FILE", .help = "As --schema, for keys"},
       {.name = "--key-message", .value = "NAME", .help = "As --message, for keys"}});
  return options;
}

GivenSchema schema_from(const Invocation& invocation, Role role) {
  const std::string start = role == Role::key ? "--key-" : "--";
  const auto text = invocation.value(start + "schema");
  return {.form = text ? GivenSchema::Form::text_or_file : GivenSchema::Form::none,
          .text = text.value_or(""),
          .message = invocation.value(start + "message").value_or("")};
}

}  // namespace streammill::cli

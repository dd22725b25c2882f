#include "engine/write_schemas.h"

#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <utility>

#include "base/arrow_status.h"
#include "base/text.h"
#include "codec/registry/registry.h"
#include "codec/typed/derived_schema.h"
#include "schema/names.h"

namespace streammill {
namespace {

using Form = GivenSchema::Form;

[[noreturn]] void refuse(const std::string& message) {
  throw Error(ErrorCode::invalid_argument, message + " Nothing was written.");
}

bool has_cells(const arrow::Table& table, std::string_view name) {
  const auto column = table.GetColumnByName(std::string(name));
  return column && column->null_count() < column->length();
}

/// A copy of rows that were read whole, as text or bytes, needs no schema.
bool copies_whole_messages(const arrow::Table& table, const EncodeOptions& options) {
  if (!options.keep_metadata) return false;
  if (options.value) return !has_cells(table, *options.value);
  return std::ranges::all_of(
      table.ColumnNames(), [](const std::string& name) { return name.starts_with(meta::prefix); });
}

/// Goes by the first value of rows that were read whole.
bool holds_plain_json(const arrow::Table& table) {
  MessageScratch scratch;
  arrow::TableBatchReader batches(table);
  while (const auto batch = unwrap(batches.Next())) {
    const KeptMetadata metadata(*batch);
    for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
      const auto value = metadata.value(row, scratch);
      if (!value) continue;
      if (!value->starts_with('{')) return false;
      metadata.headers(row, scratch);
      return std::ranges::count(scratch.headers, schema_id_header(Role::value), &Header::name) == 0;
    }
  }
  return false;
}

/// A frame may have forgotten that a column holds JSON text, and then 5 would go out as "5".
std::string about_unmarked_text(const arrow::Schema& columns, const PayloadSchema& schema) {
  if (!schema.codec) return "";
  std::vector<std::string> names;
  for (const auto& field : schema.codec->fields()) {
    const auto column = columns.GetFieldByName(field->name());
    if (!column || holds_json_text(*column) || !holds_json_text(*field)) continue;
    const arrow::Type::type id = column->type()->id();
    if (arrow::is_string(id) || id == arrow::Type::STRING_VIEW)
      names.push_back(in_quotes(field->name()));
  }
  if (names.empty()) return "";
  return fmt(
      "{} held plain strings, where a read gives JSON text. If they are that, name them in "
      "json_columns.",
      join(names, ", "));
}

void validate(const SchemaChoices& choices, bool has_registry, bool has_keys) {
  if (choices.format && is_undecoded(*choices.format)) {
    refuse(fmt("a write's format is 'json', 'avro', 'protobuf' or 'auto', not '{}'.",
               name_of(*choices.format)));
  }
  if (choices.key_schema.form == Form::columns) {
    refuse(
        "key_schema cannot be an Arrow schema. Give an Avro schema, a JSON Schema or a .proto "
        "file.");
  }
  if (choices.key_schema.form != Form::none && !has_keys) {
    refuse("there is a key_schema, but no keys. Name their column with key.");
  }
  if (!has_registry && (choices.may_register || choices.subject)) {
    refuse(
        fmt("{} needs a schema registry, and none is in use. Set schema_registry_url or "
            "glue_region on the profile.",
            choices.may_register ? "register" : "subject"));
  }
}

std::shared_ptr<Encoding> framed(const ChosenSchema& schema, const SchemaId& id) {
  return std::make_shared<Encoding>(
      Encoding{schema.payload, frame_prefix(id, schema.compiled->indexes_of(*schema.payload))});
}

}  // namespace

WriteSchemas::WriteSchemas(const arrow::Table& table, std::string topic,
                           const EncodeOptions& options, const SchemaChoices& choices,
                           Registry* registry, Call& call)
    : topic_(std::move(topic)),
      options_(options),
      choices_(&choices),
      registry_(choices.use_registry ? registry : nullptr) {
  const bool keeps_keys = options.keep_metadata && has_cells(table, meta::key);
  validate(choices, registry_ != nullptr,
           options.key || options.keep_metadata || table.num_rows() == 0);
  const bool is_whole = copies_whole_messages(table, options);
  if (table.num_rows() == 0 && (is_whole || options.value || table.num_columns() == 0)) return;
  const bool may_have_schema = registry_ != nullptr || choices.schema.form != Form::none;
  if (!is_whole) {
    options_.values = for_values(table, call);
    if (options_.values && !options.value) {
      warning_ = about_unmarked_text(*table.schema(), *options_.values->schema);
    }
  } else if (may_have_schema && holds_plain_json(table) && for_values(table, call)) {
    refuse(
        "these values were read whole, as text or bytes, so no schema can encode them. Read "
        "them without a format.");
  }
  if (options.key || (keeps_keys && !is_whole)) options_.keys = for_keys(call);
}

std::shared_ptr<Encoding> WriteSchemas::for_values(const arrow::Table& table, Call& call) {
  const GivenSchema& given = choices_->schema;
  const Format asked = choices_->format.value_or(Format::automatic);
  const Format to_derive = asked == Format::automatic ? Format::json : asked;
  if (given.form == Form::columns) {
    return for_source(derived_schema(*given.columns, to_derive, topic_), Role::value, call);
  }
  if (given.form != Form::none)
    return for_source(given.load(asked, Role::value), Role::value, call);
  if (registry_ == nullptr && needs_schema(asked)) {
    refuse(
        fmt("format '{}' needs a schema that its readers can have too. Give it as schema, or "
            "set schema_registry_url or glue_region on the profile.",
            name_of(asked)));
  }
  if (registry_ == nullptr) return nullptr;
  const Subject subject = subject_for(Role::value, call);
  if (subject.latest) return for_registered_values(subject, call);
  if (choices_->may_register) {
    return for_source(derived_schema(*payload_types(table, options_, call), to_derive, topic_),
                      Role::value, call);
  }
  if (!needs_schema(asked) && !choices_->subject) return nullptr;
  refuse(
      fmt("the registry has no subject {}. Ask to register a schema derived from the columns "
          "(register=True, --register), or name another subject.",
          in_quotes(subject.name)));
}

std::shared_ptr<Encoding> WriteSchemas::for_registered_values(const Subject& subject, Call& call) {
  const Format format = registry_->schema(*subject.latest, call)->source().format;
  const std::string has =
      fmt("subject {} has a schema for {}", in_quotes(subject.name), name_of(format));
  const std::optional<Format> asked = choices_->format;
  if (!asked && !choices_->subject && !choices_->may_register) {
    refuse(
        fmt("{}, so plain JSON would break the topic's other readers. Set format to '{}' to "
            "use that schema, or leave the registry out (use_registry=False, --no-registry) "
            "to send plain JSON regardless.",
            has, name_of(format)));
  }
  if (asked.value_or(Format::automatic) == Format::automatic || asked == format) {
    return framed(latest_of(subject, Role::value, call), *subject.latest);
  }
  if (asked != Format::json || choices_->may_register || choices_->subject) {
    refuse(fmt("{}, not {}. Set format to '{}', or name another subject.", has, name_of(*asked),
               name_of(format)));
  }
  warning_ = fmt("The values went out as plain JSON, as asked, though {}.", has);
  return nullptr;
}

std::shared_ptr<Encoding> WriteSchemas::for_keys(Call& call) {
  const GivenSchema& given = choices_->key_schema;
  if (given.form != Form::none) {
    return for_source(given.load(Format::automatic, Role::key), Role::key, call);
  }
  if (registry_ == nullptr) return nullptr;
  const Subject subject = subject_for(Role::key, call);
  return subject.latest ? framed(latest_of(subject, Role::key, call), *subject.latest) : nullptr;
}

std::shared_ptr<Encoding> WriteSchemas::for_source(SchemaSource source, Role role, Call& call) {
  source.framed_by_confluent = registry_ != nullptr && registry_->writes_to_confluent();
  const GivenSchema& given = role == Role::key ? choices_->key_schema : choices_->schema;
  const ChosenSchema schema(source, given.message);
  if (registry_ == nullptr) return std::make_shared<Encoding>(Encoding{.schema = schema.payload});
  if (source.is_descriptor_set) {
    refuse(
        fmt("a registry takes a .proto file, not descriptors. Give that as {}, or leave it "
            "out to use the subject's.",
            argument_for(role, "schema")));
  }
  const Subject subject = subject_for(role, call);
  if (const auto id = subject.latest
                          ? registry_->store_for_writing().find(subject.name, source, call)
                          : std::nullopt) {
    return framed(schema, *id);
  }
  if (!choices_->may_register) {
    refuse(
        fmt("{} is no version of subject {}. Ask to register it (register=True, --register), "
            "or leave the registry out (use_registry=False, --no-registry) to send messages "
            "without its framing.",
            source.label, in_quotes(subject.name)));
  }
  const SchemaId stand_in{.kind = source.framed_by_confluent ? SchemaId::Kind::confluent_number
                                                             : SchemaId::Kind::glue};
  unregistered_.push_back({subject.name, schema, framed(schema, stand_in)});
  return unregistered_.back().encoding;
}

ChosenSchema WriteSchemas::latest_of(const Subject& subject, Role role, Call& call) const {
  const GivenSchema& given = role == Role::key ? choices_->key_schema : choices_->schema;
  return {registry_->schema(*subject.latest, call), given.message};
}

WriteSchemas::Subject WriteSchemas::subject_for(Role role, Call& call) const {
  SchemaStore& store = registry_->store_for_writing();
  const std::vector<std::string> names = role == Role::value && choices_->subject
                                             ? std::vector{*choices_->subject}
                                             : store.subjects_for(topic_, role);
  for (const std::string& name : names) {
    try {
      if (const auto id = store.latest(name, call)) return {.name = name, .latest = id};
    } catch (const Error& error) {
      if (error.code() != ErrorCode::registry) throw;
      throw Error(error.code(),
                  fmt("{} Nothing was written, as the topic may have a schema.", error.what()));
    }
  }
  return {.name = names.front()};
}

void WriteSchemas::register_new(Call& call) {
  for (const auto& [subject, schema, encoding] : std::exchange(unregistered_, {})) {
    try {
      const SchemaId id =
          registry_->store_for_writing().add(subject, schema.compiled->source(), call);
      *encoding = *framed(schema, id);
      registry_->forget_if_unknown(id);
    } catch (const Error& error) {
      throw Error(error.code(), fmt("{} Nothing was written.", error.what()));
    }
  }
}

}  // namespace streammill

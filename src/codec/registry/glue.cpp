#include "codec/registry/glue.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "base/backoff.h"
#include "base/json.h"
#include "base/text.h"
#include "net/aws_service.h"

namespace streammill {
namespace {

using Json = nlohmann::json;

/// Glue checks a new version's compatibility after it has answered.
constexpr Duration pending_patience = std::chrono::seconds(30);

/// Another writer, or an earlier try of ours, changed the schema first.
class LostRace : public Error {
 public:
  using Error::Error;
};

[[noreturn]] void refuse_stranger() {
  throw Error(ErrorCode::registry,
              "the Glue schema registry did not answer as Glue does. Check glue_endpoint_url.");
}

SchemaId id_in(const Json& reply) {
  const auto id = SchemaId::of_glue(text_of(reply, "SchemaVersionId"));
  if (!id) refuse_stranger();
  return *id;
}

const char* data_format(Format format) {
  if (format == Format::avro) return "AVRO";
  return format == Format::json ? "JSON" : "PROTOBUF";
}

class GlueStore final : public SchemaStore {
 public:
  explicit GlueStore(GlueOptions options)
      : registry_name_(std::move(options.registry_name)),
        schema_name_(std::move(options.schema_name)),
        glue_({.name = "glue",
               .target = "AWSGlue",
               .endpoint_url = std::move(options.endpoint_url),
               .identity = std::move(options.identity)}) {}

  std::optional<SchemaSource> fetch(const SchemaId& id, Call& call) override {
    const auto reply = ask("GetSchemaVersion", {{"SchemaVersionId", id.text()}}, call);
    if (!reply) return std::nullopt;
    for (const Format format : {Format::avro, Format::json, Format::protobuf}) {
      if (text_of(*reply, "DataFormat") != data_format(format)) continue;
      const Json version = reply->value("VersionNumber", Json());
      return SchemaSource{.format = format,
                          .text = text_of(*reply, "SchemaDefinition"),
                          .rank = version.is_number_integer() ? version.get<std::int64_t>() : 0};
    }
    refuse_stranger();
  }

  /// AWS's Java serializers name a schema after its topic, and the Python ones add Confluent's
  /// ending.
  [[nodiscard]] std::vector<std::string> subjects_for(const std::string& topic,
                                                      Role role) const override {
    // Glue refuses a name with any other character, such as a Pulsar topic's slashes.
    std::string name = topic;
    for (char& letter : name) {
      const bool is_allowed = std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
                              std::string_view("-_$#.").find(letter) != std::string_view::npos;
      if (!is_allowed) letter = '_';
    }
    if (role == Role::key) return {name + "-key"};
    if (!schema_name_.empty()) return {schema_name_};
    return {name, name + "-value"};
  }

  std::optional<SchemaId> latest(const std::string& subject, Call& call) override {
    const auto reply =
        ask("GetSchemaVersion",
            {{"SchemaId", schema_id(subject)}, {"SchemaVersionNumber", {{"LatestVersion", true}}}},
            call);
    return reply ? std::optional(id_in(*reply)) : std::nullopt;
  }

  std::optional<SchemaId> find(const std::string& subject, const SchemaSource& schema,
                               Call& call) override {
    const auto reply =
        ask("GetSchemaByDefinition",
            {{"SchemaId", schema_id(subject)}, {"SchemaDefinition", schema.text}}, call);
    if (!reply || text_of(*reply, "Status") != "AVAILABLE") return std::nullopt;
    return id_in(*reply);
  }

  SchemaId add(const std::string& subject, const SchemaSource& schema, Call& call) override {
    std::optional<Json> reply = register_beside_rivals(subject, schema, call);
    if (!reply) refuse_missing_registry();
    const SchemaId id = id_in(*reply);
    std::string status = text_of(*reply, "Status") + text_of(*reply, "SchemaVersionStatus");
    for (Backoff backoff(call); status == "PENDING" && !backoff.gives_up(pending_patience);) {
      backoff.wait();
      reply = ask("GetSchemaVersion", {{"SchemaVersionId", id.text()}}, call);
      status = reply ? text_of(*reply, "Status") : "DELETING";
    }
    if (status == "AVAILABLE") return id;
    const bool failed = status == "FAILURE";
    throw Error(failed ? ErrorCode::invalid_schema : ErrorCode::registry,
                fmt("Glue has {} as a version of {} whose status is {}. {}", schema.label,
                    in_quotes(subject), in_quotes(status),
                    failed ? "Make it compatible with the earlier versions, or use another subject."
                           : "Try again later."));
  }

  std::string check(Call& call) override {
    const auto reply =
        ask("GetRegistry", {{"RegistryId", {{"RegistryName", registry_name_}}}}, call);
    if (!reply) refuse_missing_registry();
    return fmt("Glue has the registry {}", in_quotes(registry_name_));
  }

 private:
  [[nodiscard]] Json schema_id(const std::string& subject) const {
    return {{"RegistryName", registry_name_}, {"SchemaName", subject}};
  }

  std::optional<Json> register_beside_rivals(const std::string& subject, const SchemaSource& schema,
                                             Call& call) {
    for (Backoff backoff(call);; backoff.wait()) {
      try {
        return register_or_create(subject, schema, call);
      } catch (const LostRace&) {
        if (backoff.gives_up(pending_patience)) throw;
      }
    }
  }

  std::optional<Json> register_or_create(const std::string& subject, const SchemaSource& schema,
                                         Call& call) {
    auto reply = ask("RegisterSchemaVersion",
                     {{"SchemaId", schema_id(subject)}, {"SchemaDefinition", schema.text}}, call);
    if (reply) return reply;
    return ask("CreateSchema",
               {{"RegistryId", {{"RegistryName", registry_name_}}},
                {"SchemaName", subject},
                {"DataFormat", data_format(schema.format)},
                {"Compatibility", "BACKWARD"},
                {"SchemaDefinition", schema.text}},
               call);
  }

  [[noreturn]] void refuse_missing_registry() const {
    throw Error(ErrorCode::registry,
                fmt("Glue has no registry {}. Check glue_registry_name and glue_region.",
                    in_quotes(registry_name_)));
  }

  /// Nothing if there is no such thing.
  std::optional<Json> ask(std::string_view action, const Json& request, Call& call) {
    Json reply;
    try {
      const std::string body = json_text_of(request);
      reply = Json::parse(glue_.call(action, body, {.silent = std::chrono::seconds(10)}, call).body,
                          nullptr, false);
    } catch (const AwsError& error) {
      if (error.type() == "EntityNotFoundException") return std::nullopt;
      const std::string message = fmt("cannot use the Glue schema registry: {}", error.what());
      if (error.type() == "AlreadyExistsException" ||
          error.type() == "ConcurrentModificationException") {
        throw LostRace(ErrorCode::registry, message + " Try again.");
      }
      const bool about_schema =
          request.contains("SchemaDefinition") && error.type() == "InvalidInputException";
      throw Error(about_schema ? ErrorCode::invalid_schema : ErrorCode::registry, message);
    } catch (const HttpFailure& failure) {
      throw Error(ErrorCode::registry,
                  fmt("cannot reach the Glue schema registry: {}. Check glue_region and any "
                      "glue_endpoint_url.",
                      failure.what()));
    } catch (const Error& error) {
      if (error.code() != ErrorCode::authentication) throw;
      throw Error(ErrorCode::registry,
                  fmt("cannot use the Glue schema registry: {}", error.what()));
    }
    if (!reply.is_object()) refuse_stranger();
    return std::make_optional(std::move(reply));
  }

  std::string registry_name_;
  std::string schema_name_;
  AwsService glue_;
};

}  // namespace

std::unique_ptr<SchemaStore> make_glue_store(GlueOptions options) {
  return std::make_unique<GlueStore>(std::move(options));
}

}  // namespace streammill

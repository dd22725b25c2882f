#include "codec/typed/router.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.h"

namespace streammill {
namespace {

using Outcome = Router::Outcome;

Format format_of(const DecodeOptions& options, Role role) {
  return role == Role::key ? options.key_format : options.format;
}

const std::shared_ptr<const PayloadSchema>& given_for(const DecodeOptions& options, Role role) {
  return role == Role::key ? options.key_schema : options.schema;
}

/// Bare Avro and binary keys often begin as a frame does.
bool may_be_chance(const Frame& frame, const DecodeOptions& options, Role role) {
  if (frame.header_rest) return false;
  if (const auto& given = given_for(options, role)) return given->format == Format::avro;
  return role == Role::key && !needs_schema(options.key_format);
}

bool is_for_registry(const Frame& frame, const DecodeOptions& options, Role role) {
  return options.registry && options.registry->store_for(frame.id.kind) != nullptr &&
         (frame.id.is_likely() || !may_be_chance(frame, options, role));
}

Outcome outcome_of(std::optional<std::string> reason) {
  if (!reason) return {};
  return {.kind = Outcome::Kind::failed, .reason = std::move(*reason)};
}

}  // namespace

PageSchemas look_up_schemas(const std::string& topic, std::span<const Message> messages,
                            const DecodeOptions& options, Call& call) {
  if (!options.registry) return {};
  std::map<SchemaId, std::size_t> uses;
  for (const Role role : {Role::value, Role::key}) {
    if (!Router::is_needed(options, role)) continue;
    auto last = uses.end();
    for (const Message& message : messages) {
      const auto bytes = role == Role::key ? message.key() : message.value();
      const auto frame = bytes ? frame_of(message, role, *bytes) : std::nullopt;
      if (!frame || !is_for_registry(*frame, options, role)) continue;
      if (last == uses.end() || last->first != frame->id) last = uses.try_emplace(frame->id).first;
      ++last->second;
    }
  }
  return options.registry->look_up(uses, topic, call);
}

bool Router::is_needed(const DecodeOptions& options, Role role) {
  if (is_undecoded(format_of(options, role))) return false;
  if (role == Role::key && !options.wants_keys()) return false;
  return options.registry || given_for(options, role);
}

Router::Router(const DecodeOptions& options, Role role, const PageSchemas& schemas,
               const Budget& budget)
    : options_(&options),
      role_(role),
      format_(format_of(options, role)),
      given_(given_for(options, role)),
      schemas_(&schemas),
      unframer_(budget),
      registered_(schemas.end()) {}

Outcome Router::route(const Message& message, std::string_view bytes, const Decode& decode) {
  const std::optional<Frame> frame = frame_of(message, role_, bytes);
  if (frame && is_for_registry(*frame, *options_, role_)) {
    std::optional<std::string> reason = by_registry(*frame, decode);
    if (!reason || !may_be_chance(*frame, *options_, role_)) return outcome_of(std::move(reason));
    if (given_ && !decode(given_, bytes)) return {};
    if (given_ || !may_be_long_key(bytes, role_)) return outcome_of(std::move(reason));
  }
  if (given_) return by_given_schema(frame, bytes, decode);
  if (!needs_schema(format_)) return {.kind = Outcome::Kind::no_schema};
  Outcome outcome =
      outcome_of(frame ? "it is framed for a registry that the profile does not name"
                       : "it has no registry's prefix or header, and no schema was given");
  outcome.lacks_registry = frame.has_value();
  return outcome;
}

std::optional<std::string> Router::by_registry(const Frame& frame, const Decode& decode) {
  if (registered_ == schemas_->end() || registered_->first != frame.id) {
    registered_ = schemas_->find(frame.id);
    payload_schema_.reset();
  }
  if (registered_ == schemas_->end()) {
    return fmt("schema {} was not looked up, as the registry lacks {} others of this topic",
               frame.id.text(), Registry::most_unknown);
  }
  const auto& [schema, problem] = registered_->second;
  if (!schema) return problem;
  const Format format = schema->source().format;
  if (format_ != Format::automatic && format_ != format) {
    return fmt("{} is for {}, not {}", schema->source().label, name_of(format), name_of(format_));
  }
  const Unframer::Opened opened = unframer_.open(frame, format == Format::protobuf);
  if (!opened.fault.empty()) return std::string(opened.fault);
  if (!payload_schema_ || !std::ranges::equal(opened.indexes, indexes_)) {
    try {
      payload_schema_ = schema->payload_at(opened.indexes);
    } catch (const Error& error) {
      return fmt("it does not fit {}: {}", schema->source().label, error.what());
    }
    indexes_.assign(opened.indexes.begin(), opened.indexes.end());
  }
  return decode(payload_schema_, opened.payload);
}

Outcome Router::by_given_schema(const std::optional<Frame>& frame, std::string_view bytes,
                                const Decode& decode) {
  std::optional<std::string> reason = decode(given_, bytes);
  if (!reason || !frame || frame->header_rest || !frame->id.is_likely()) {
    return outcome_of(std::move(reason));
  }
  const Unframer::Opened opened = unframer_.open(*frame, given_->format == Format::protobuf);
  if (opened.fault.empty() && !decode(given_, opened.payload)) return {.lacks_registry = true};
  return outcome_of(std::move(reason));
}

}  // namespace streammill

#include "codec/typed/compiled_schema.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/base64.h"
#include "base/text.h"
#include "codec/avro/avro_codec.h"
#include "codec/json_schema/json_schema.h"
#include "codec/protobuf/proto_file.h"
#include "codec/typed/schema_text.h"

namespace streammill {
namespace {

/// Without its namespace, as Avro matches one version's record with another's.
std::string avro_record_name(const std::string& text) {
  const auto schema = nlohmann::json::parse(text, nullptr, false);
  const auto name = schema.find("name");
  if (name == schema.end() || !name->is_string()) return "";
  return split(name->get<std::string>(), '.').back();
}

/// Registries hand back a descriptor in base64 if that is what they were given.
ProtoSource proto_source(std::string text) {
  if (std::string descriptor; !text.empty() && from_base64(text, descriptor)) {
    return {.form = ProtoSource::Form::descriptor, .content = std::move(descriptor)};
  }
  return {.content = std::move(text)};
}

std::size_t uses_of(std::string_view word, std::string_view text) {
  const auto in_word = [text](std::size_t at) {
    return at < text.size() &&
           (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_');
  };
  std::size_t uses = 0;
  for (std::size_t at = text.find(word); at != std::string_view::npos;
       at = text.find(word, at + 1)) {
    if (!in_word(at - 1) && !in_word(at + word.size())) ++uses;
  }
  return uses;
}

}  // namespace

CompiledSchema::CompiledSchema(SchemaSource source) : source_(std::move(source)) {
  PayloadSchema only{.format = source_.format, .label = source_.label, .rank = source_.rank};
  if (source_.format == Format::protobuf) {
    const auto imports = [this](const std::string& path) {
      const std::optional<std::string> text = imported(path);
      return text ? std::optional(proto_source(*text)) : std::nullopt;
    };
    proto_ = std::make_shared<ProtoFile>(
        source_.is_descriptor_set
            ? ProtoSource{.form = ProtoSource::Form::descriptor_set, .content = source_.text}
            : proto_source(source_.text),
        imports, source_.file.empty() ? "schema.proto" : source_.file.filename().string());
    return;
  }
  if (source_.format == Format::avro) {
    AvroOptions options{.bare_bytes = source_.framed_by_confluent};
    for (const auto& [name, text] : source_.references) options.references.push_back(text);
    only.codec = avro_codec(source_.text, options);
    only.record_name = avro_record_name(source_.text);
  } else {
    only.json = std::make_shared<JsonSchema>(
        source_.text, [this](const std::string& name) { return imported(name); });
  }
  only_ = std::make_shared<PayloadSchema>(std::move(only));
}

std::optional<std::string> CompiledSchema::imported(const std::string& name) const {
  if (const auto found = source_.references.find(name); found != source_.references.end()) {
    return found->second;
  }
  if (source_.file.empty() || name.starts_with('/') || name.find(':') != std::string::npos) {
    return std::nullopt;
  }
  // A .proto names its imports from the root of its tree, which may be any folder above it.
  for (auto folder = source_.file.parent_path();; folder = folder.parent_path()) {
    if (std::error_code unreadable; std::filesystem::is_regular_file(folder / name, unreadable)) {
      return tidied_schema(read_schema_file(folder / name), name);
    }
    if (source_.format != Format::protobuf || !folder.has_relative_path()) return std::nullopt;
  }
}

std::string CompiledSchema::outermost_message() const {
  const std::vector<std::string> all = proto_->messages();
  if (all.size() == 1) return all.front();
  if (all.empty()) throw Error(ErrorCode::invalid_schema, "the Protobuf file has no message.");
  // The one whose name is written just once, where it is declared.
  const std::string text = without_comments(source_.text);
  std::vector<std::string> unused = all;
  std::erase_if(unused,
                [&](const auto& name) { return uses_of(split(name, '.').back(), text) > 1; });
  if (unused.size() == 1 && !source_.is_descriptor_set && text.find('{') != std::string::npos) {
    return unused.front();
  }
  throw Error(ErrorCode::invalid_schema,
              fmt("the Protobuf file has several messages: {}. Name one with message, or with "
                  "key_message for keys.",
                  printable(join(all, ", "))));
}

std::shared_ptr<const PayloadSchema> CompiledSchema::payload(const std::string& message) const {
  if (only_ && message.empty()) return only_;
  if (only_) {
    throw Error(ErrorCode::invalid_schema,
                fmt("only Protobuf has messages to name, and this schema is {}. Leave {} out.",
                    name_of(source_.format), in_quotes(message)));
  }
  const std::string name = message.empty() ? outermost_message() : proto_->message_named(message);
  const std::scoped_lock lock(mutex_);
  auto& known = messages_[name];
  if (!known) {
    known = std::make_shared<PayloadSchema>(PayloadSchema{.format = Format::protobuf,
                                                          .label = source_.label,
                                                          .record_name = name,
                                                          .rank = source_.rank,
                                                          .codec = proto_->codec(name)});
  }
  return known;
}

std::shared_ptr<const PayloadSchema> CompiledSchema::payload_at(
    std::span<const std::int64_t> indexes) const {
  if (only_) return only_;
  return payload(source_.framed_by_confluent ? proto_->message_at_path(indexes)
                                             : proto_->message_at_sorted_index(
                                                   static_cast<std::uint64_t>(indexes.front())));
}

std::vector<std::int64_t> CompiledSchema::indexes_of(const PayloadSchema& payload) const {
  if (only_) return {};
  if (source_.framed_by_confluent) return proto_->path_of(payload.record_name);
  return {static_cast<std::int64_t>(proto_->sorted_index_of(payload.record_name))};
}

}  // namespace streammill

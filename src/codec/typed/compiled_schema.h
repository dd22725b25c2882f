#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "codec/format.h"

namespace streammill {

class JsonSchema;
class ProtoFile;
class RecordCodec;

/// A schema as a registry or a user has it.
struct SchemaSource {
  /// json, avro or protobuf.
  Format format = Format::avro;
  /// For Protobuf: a .proto, a file's descriptor in base64, or a descriptor set.
  std::string text;
  bool is_descriptor_set = false;
  /// What messages to the user call it, as in "schema 7".
  std::string label;
  /// Greater for a later version.
  std::int64_t rank = 0;
  /// The texts that it refers to at any remove, by the names that they are imported under.
  std::map<std::string, std::string> references;
  /// Where it was read from. What else it imports is looked for near there.
  std::filesystem::path file;
  bool framed_by_confluent = false;
};

/// The type of some payloads: an Avro schema, a JSON Schema, or one Protobuf message.
struct PayloadSchema {
  Format format = Format::avro;
  std::string label;
  /// Versions of one record have the same name.
  std::string record_name;
  std::int64_t rank = 0;
  /// It has one of these two.
  std::shared_ptr<const RecordCodec> codec;
  std::shared_ptr<const JsonSchema> json;
};

/// Thread-safe. Everything here throws invalid_schema.
class CompiledSchema {
 public:
  explicit CompiledSchema(SchemaSource source);

  [[nodiscard]] const SchemaSource& source() const { return source_; }

  /// `message` chooses among Protobuf's, and may be empty if one of them holds all the others.
  /// Each message always gives the same object.
  [[nodiscard]] std::shared_ptr<const PayloadSchema> payload(const std::string& message) const;
  /// By a frame's indexes.
  [[nodiscard]] std::shared_ptr<const PayloadSchema> payload_at(
      std::span<const std::int64_t> indexes) const;
  [[nodiscard]] std::vector<std::int64_t> indexes_of(const PayloadSchema& payload) const;

 private:
  [[nodiscard]] std::optional<std::string> imported(const std::string& name) const;
  [[nodiscard]] std::string outermost_message() const;

  SchemaSource source_;
  std::shared_ptr<const PayloadSchema> only_;
  std::shared_ptr<const ProtoFile> proto_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, std::shared_ptr<const PayloadSchema>> messages_;
};

}  // namespace streammill

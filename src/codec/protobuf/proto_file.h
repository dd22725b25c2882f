#pragma once

#include <arrow/type_fwd.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "codec/record_codec.h"

namespace streammill {

struct ProtoSource {
  enum class Form : std::uint8_t {
    text,            // .proto
    descriptor,      // a serialized FileDescriptorProto
    descriptor_set,  // a serialized FileDescriptorSet, whose last file is the one that is meant
  };

  Form form = Form::text;
  std::string content;
};

/// The file that an import names, or nothing, in which case a built-in file of that path is used.
/// It is asked only while a ProtoFile is being made, and what it throws is passed on.
using ProtoImports = std::function<std::optional<ProtoSource>(const std::string& path)>;

/// A compiled Protobuf file. Messages go by their full names. Cheap to copy, and thread-safe.
/// Everything here throws invalid_schema, naming the place or the messages that there are.
class ProtoFile {
 public:
  /// `name` is what errors call the file.
  explicit ProtoFile(const ProtoSource& source, const ProtoImports& imports = {},
                     const std::string& name = "schema.proto");

  /// The file's top-level messages, in the order declared.
  [[nodiscard]] std::vector<std::string> messages() const;

  /// Takes a full name, or an ending of one that only one message has. Imports are searched too.
  [[nodiscard]] std::string message_named(std::string_view name) const;

  /// Confluent's indexes: of a top-level message, then of those nested in it.
  [[nodiscard]] std::string message_at_path(std::span<const std::int64_t> path) const;
  [[nodiscard]] std::vector<std::int64_t> path_of(std::string_view message) const;

  /// Glue's index: among all the file's messages, nested ones too, sorted by full name.
  [[nodiscard]] std::string message_at_sorted_index(std::uint64_t index) const;
  [[nodiscard]] std::uint64_t sorted_index_of(std::string_view message) const;

  /// Takes what message_named does. Each call makes a new codec, which may outlive the file.
  [[nodiscard]] std::shared_ptr<const RecordCodec> codec(std::string_view message) const;

 private:
  struct Compiled;

  std::shared_ptr<const Compiled> compiled_;
};

/// The text of a proto3 file whose one top-level message has a field for each column.
/// `message_name` may have a package, and is made a valid name. Throws invalid_argument for a
/// column that Protobuf cannot name or hold.
std::string proto_text_for(const arrow::Schema& columns, std::string_view message_name);

}  // namespace streammill

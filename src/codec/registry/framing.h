#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/memory.h"
#include "message/message.h"

/// How a message names its schema in a registry.
namespace streammill {

class WireReader;

/// Which part of a message.
enum class Role : std::uint8_t { value, key };

/// The header in which Confluent's serializers may put the id instead.
constexpr std::string_view schema_id_header(Role role) {
  return role == Role::key ? "__key_schema_id" : "__value_schema_id";
}

struct SchemaId {
  enum class Kind : std::uint8_t { confluent_number, confluent_guid, glue };

  static SchemaId of_number(std::uint32_t number);
  /// Nothing unless `uuid` is 32 hexadecimal digits, with or without dashes.
  static std::optional<SchemaId> of_glue(std::string_view uuid);

  Kind kind = Kind::confluent_number;
  /// Big-endian. A number has the first four.
  std::array<char, 16> bytes{};

  [[nodiscard]] std::uint32_t number() const;
  /// As registries take it: a number, or a UUID in lower case with dashes.
  [[nodiscard]] std::string text() const;
  /// False for a number that is zero, or too large for any registry to have reached it.
  [[nodiscard]] bool is_likely() const;

  auto operator<=>(const SchemaId&) const = default;
};

/// Views of a message whose bytes look framed, which other bytes can by chance.
struct Frame {
  SchemaId id;
  /// What follows the prefix, or all of it if the id is in a header.
  std::string_view body;
  /// What follows the id in a header.
  std::optional<std::string_view> header_rest;
  bool compressed = false;
};

std::optional<Frame> frame_of_prefix(std::string_view bytes);
/// `bytes` are the message's value or key. A header counts before a prefix.
std::optional<Frame> frame_of(const Message& message, Role role, std::string_view bytes);

/// Many clients write a key as a big-endian long, which begins as a frame does.
constexpr bool may_be_long_key(std::string_view bytes, Role role) {
  return role == Role::key && bytes.size() == 8;
}

/// Gets at the payloads of frames. Not thread-safe.
class Unframer {
 public:
  struct Opened {
    /// Lasts until the next call. Message::padding bytes after it may be read, if so after the
    /// frame.
    std::string_view payload;
    /// For Protobuf: Confluent's path to the message, or Glue's one index.
    std::span<const std::int64_t> indexes;
    /// Not empty if the frame is corrupt.
    std::string_view fault;
  };

  explicit Unframer(const Budget& budget) : inflated_(budget) {}

  /// Throws limit_exceeded once its frames together have inflated to more than a batch can hold.
  Opened open(const Frame& frame, bool is_protobuf);

 private:
  std::string_view inflate(std::string_view compressed);
  void read_path(WireReader& in);

  Bytes inflated_;
  std::size_t inflated_in_all_ = 0;
  std::vector<std::int64_t> indexes_;
};

/// What goes before a payload. `indexes` are as Unframer gives them.
std::string frame_prefix(const SchemaId& id, std::span<const std::int64_t> indexes);

}  // namespace streammill

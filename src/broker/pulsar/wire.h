#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/wire.h"

/// The little of Protocol Buffers and of framing that Pulsar's protocol is made of. Every message
/// of a batch has metadata, so it is read in place rather than into generated classes.
namespace streammill::pulsar {

/// Throws Malformed, as all that reads here does.
[[noreturn]] void refuse_malformed();

/// Removes `size` bytes from the front.
inline std::string_view take(std::string_view& bytes, std::uint64_t size) {
  if (size > bytes.size()) refuse_malformed();
  const std::string_view front = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return front;
}

inline std::uint64_t take_big_endian(std::string_view& bytes, std::size_t size) {
  std::uint64_t number = 0;
  for (const char byte : take(bytes, size)) number = number << 8U | static_cast<std::uint8_t>(byte);
  return number;
}

/// Removes a four-byte size and that many bytes.
inline std::string_view take_sized(std::string_view& bytes) {
  return take(bytes, take_big_endian(bytes, 4));
}

struct Field {
  std::uint64_t tag = 0;
  /// One of these two is set, as its wire type has it.
  std::int64_t number = 0;
  std::string_view bytes;
};

template <class Visitor>
void for_each_field(std::string_view message, const Visitor& visit) {
  for (WireReader reader(message); reader.left() > 0;) {
    const std::uint64_t key = reader.varint();
    const std::uint64_t type = key & 7U;
    Field field{.tag = key >> 3U};
    if (type == 0) {
      field.number = static_cast<std::int64_t>(reader.varint());
    } else if (type == 2) {
      field.bytes = reader.take(reader.varint());
    } else if (type == 1 || type == 5) {
      reader.take(type == 1 ? 8 : 4);
    } else {
      refuse_malformed();
    }
    visit(field);
  }
}

void put_big_endian(std::string& bytes, std::uint64_t number, std::size_t size);
void put_sized(std::string& bytes, std::string_view part);

/// A message being written, field by field.
class Fields {
 public:
  Fields& number(std::uint32_t tag, std::int64_t value);
  Fields& bytes(std::uint32_t tag, std::string_view value);
  Fields& message(std::uint32_t tag, const Fields& value) { return bytes(tag, value.view()); }

  [[nodiscard]] std::string_view view() const { return bytes_; }
  void clear() { bytes_.clear(); }

 private:
  void put_varint(std::uint64_t value);

  std::string bytes_;
};

}  // namespace streammill::pulsar

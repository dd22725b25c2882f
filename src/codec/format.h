#pragma once

#include <cstdint>
#include <string_view>

namespace streammill {

/// How a message's value or key is encoded. `automatic` goes by a registry's framing, and is
/// otherwise JSON for values and text for keys.
enum class Format : std::uint8_t { automatic, json, avro, protobuf, text, bytes };

/// Reads "auto", "json", "avro", "protobuf", "text" or "bytes". `argument` names the option in the
/// error.
Format parse_format(std::string_view text, std::string_view argument);

/// As parse_format reads it.
std::string_view name_of(Format format);

/// Whether it cannot be read or written without a schema.
constexpr bool needs_schema(Format format) {
  return format == Format::avro || format == Format::protobuf;
}
/// Whether messages are left whole.
constexpr bool is_undecoded(Format format) {
  return format == Format::text || format == Format::bytes;
}

}  // namespace streammill

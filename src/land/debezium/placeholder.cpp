#include "land/debezium/placeholder.h"

#include <openssl/evp.h>

#include <array>
#include <cstdint>

#include "base/base64.h"
#include "base/error.h"
#include "base/hex.h"
#include "base/text.h"

namespace streammill::land::debezium {
namespace {

using Kind = Value::Kind;

std::string bytes_of(std::string_view setting) {
  constexpr std::string_view hex_prefix = "hex:";
  if (!setting.starts_with(hex_prefix)) return std::string(setting);
  if (std::optional<std::string> bytes = from_hex(setting.substr(hex_prefix.size()))) {
    return *std::move(bytes);
  }
  throw Error(ErrorCode::invalid_argument,
              fmt("unavailable_value is {}, but 'hex:' takes pairs of hex digits. Give it as "
                  "the connector has it.",
                  in_quotes(setting)));
}

/// Java's UUID.nameUUIDFromBytes: version 3, without a namespace.
std::string uuid_of(std::string_view bytes) {
  std::array<unsigned char, 16> digest{};
  if (EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, EVP_md5(), nullptr) != 1) {
    throw Error(ErrorCode::internal, "OpenSSL has no MD5, which Debezium's placeholder needs.");
  }
  digest[6] = (digest[6] & 0x0FU) | 0x30U;
  digest[8] = (digest[8] & 0x3FU) | 0x80U;
  return uuid_text(std::string(digest.begin(), digest.end()));
}

}  // namespace

Placeholder::Placeholder(std::string_view setting)
    : bytes_(bytes_of(setting)), base64_(to_base64(bytes_)), uuid_(uuid_of(bytes_)) {
  hex_ = to_hex(bytes_);
  const std::string quoted = is_utf8(bytes_) ? json_of({.kind = Kind::text, .text = bytes_}) : "";
  hstore_ = fmt("{{{}:{}}}", quoted, quoted);
}

bool Placeholder::matches(const Value& value) const {
  if (bytes_.empty()) return false;
  switch (value.kind) {
    case Kind::text:
      return value.text == bytes_ || value.text == base64_ || value.text == hex_ ||
             value.text == hstore_;
    case Kind::bytes:
      return value.text == bytes_;
    case Kind::object:
      return value.size == 1 && text_in(value.key(0)) == bytes_ && text_in(value.item(0)) == bytes_;
    case Kind::list:
      return matches_list(value);
    default:
      return false;
  }
}

bool Placeholder::matches_list(const Value& list) const {
  if (list.size == 1 && (matches(list.item(0)) || text_in(list.item(0)) == uuid_)) return true;
  if (list.size != std::ssize(bytes_)) return false;
  std::int64_t place = 0;
  for (const char byte : bytes_) {
    const Value item = list.item(place++);
    const bool is_number = item.kind == Kind::integer || item.kind == Kind::decimal;
    if (!is_number || json_of(item) != std::to_string(static_cast<std::int8_t>(byte))) return false;
  }
  return true;
}

}  // namespace streammill::land::debezium

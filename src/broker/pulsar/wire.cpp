#include "broker/pulsar/wire.h"

namespace streammill::pulsar {

void refuse_malformed() { throw Malformed("the broker sent what is not Pulsar's protocol"); }

void put_big_endian(std::string& bytes, std::uint64_t number, std::size_t size) {
  while (size-- > 0) bytes.push_back(static_cast<char>(number >> (8 * size)));
}

void put_sized(std::string& bytes, std::string_view part) {
  put_big_endian(bytes, part.size(), 4);
  bytes.append(part);
}

Fields& Fields::number(std::uint32_t tag, std::int64_t value) {
  put_varint(tag << 3U);
  put_varint(static_cast<std::uint64_t>(value));
  return *this;
}

Fields& Fields::bytes(std::uint32_t tag, std::string_view value) {
  put_varint(tag << 3U | 2U);
  put_varint(value.size());
  bytes_.append(value);
  return *this;
}

void Fields::put_varint(std::uint64_t value) {
  for (; value >= 0x80; value >>= 7U) bytes_.push_back(static_cast<char>(value | 0x80U));
  bytes_.push_back(static_cast<char>(value));
}

}  // namespace streammill::pulsar

#include "broker/kinesis/aggregate.h"

#include <google/protobuf/io/coded_stream.h>
#include <openssl/evp.h>

#include <array>
#include <cstdint>

namespace streammill::kinesis {
namespace {

constexpr std::string_view magic = "\xF3\x89\x9A\xC2";
constexpr std::size_t digest_bytes = 16;

bool has_digest(std::string_view message, std::string_view digest) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> actual{};
  EVP_Digest(message.data(), message.size(), actual.data(), nullptr, EVP_md5(), nullptr);
  return digest == std::string_view(reinterpret_cast<const char*>(actual.data()), digest_bytes);
}

/// Runs `visit(field, number, bytes)`. The format has only varints and runs of bytes.
template <class Visit>
bool for_each_field(std::string_view message, const Visit& visit) {
  google::protobuf::io::CodedInputStream input(
      reinterpret_cast<const std::uint8_t*>(message.data()), static_cast<int>(message.size()));
  while (const std::uint32_t tag = input.ReadTag()) {
    const bool is_bytes = (tag & 7U) == 2;
    std::uint64_t number = 0;
    if ((!is_bytes && (tag & 7U) != 0) || !input.ReadVarint64(&number)) return false;
    const std::string_view rest = message.substr(static_cast<std::size_t>(input.CurrentPosition()));
    const std::size_t size = is_bytes ? number : 0;
    if (size > rest.size()) return false;
    input.Skip(static_cast<int>(size));
    visit(tag >> 3U, number, rest.substr(0, size));
  }
  return input.ConsumedEntireMessage();
}

}  // namespace

std::optional<std::vector<InnerRecord>> deaggregate(std::string_view data) {
  if (!data.starts_with(magic) || data.size() < magic.size() + digest_bytes) return std::nullopt;
  const std::string_view message =
      data.substr(magic.size(), data.size() - magic.size() - digest_bytes);
  if (!has_digest(message, data.substr(data.size() - digest_bytes))) return std::nullopt;

  std::vector<std::string_view> keys;
  std::vector<std::string_view> records;
  const bool whole = for_each_field(message, [&](auto field, auto, std::string_view bytes) {
    if (field == 1) keys.push_back(bytes);
    if (field == 3) records.push_back(bytes);
  });
  if (!whole || records.empty()) return std::nullopt;
  std::vector<InnerRecord> inner;
  for (const std::string_view record : records) {
    std::uint64_t key = keys.size();
    std::string_view payload;
    const bool valid = for_each_field(record, [&](auto field, auto number, std::string_view bytes) {
      if (field == 1) key = number;
      if (field == 3) payload = bytes;
    });
    if (!valid || key >= keys.size()) return std::nullopt;
    inner.push_back({.key = keys[key], .data = payload});
  }
  return inner;
}

}  // namespace streammill::kinesis

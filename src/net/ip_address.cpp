#include "net/ip_address.h"

#include <arpa/inet.h>

#include <algorithm>

namespace streammill {

std::optional<IpAddress> IpAddress::parse(std::string_view text) {
  const std::string full =
      (text.find(':') == std::string_view::npos ? "::ffff:" : "") + std::string(text);
  IpAddress address;
  if (full.find('\0') != std::string::npos ||
      inet_pton(AF_INET6, full.c_str(), address.bytes_.data()) != 1) {
    return std::nullopt;
  }
  return address;
}

bool IpAddress::is_v4() const { return prefix(96) == parse("0.0.0.0"); }

bool IpAddress::is_loopback() const { return is_v4() ? bytes_[12] == 127 : *this == parse("::1"); }

IpAddress IpAddress::prefix(int count) const {
  IpAddress kept = *this;
  for (std::uint8_t& byte : kept.bytes_) {
    byte &= static_cast<std::uint8_t>(0xff00U >> std::clamp(count, 0, 8));
    count -= 8;
  }
  return kept;
}

std::string IpAddress::text() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return is_v4() ? inet_ntop(AF_INET, &bytes_[12], text.data(), text.size())
                 : inet_ntop(AF_INET6, bytes_.data(), text.data(), text.size());
}

}  // namespace streammill

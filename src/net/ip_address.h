#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace streammill {

/// IPv6, or IPv4 as IPv6 maps it, so that each address has one form.
class IpAddress {
 public:
  static constexpr int bits = 128;

  /// Empty unless `text` is an address in figures. No name is looked up.
  static std::optional<IpAddress> parse(std::string_view text);

  [[nodiscard]] bool is_v4() const;
  [[nodiscard]] bool is_loopback() const;
  /// Keeps the first `count` of its 128 bits, and clears the others.
  [[nodiscard]] IpAddress prefix(int count) const;
  [[nodiscard]] std::string text() const;

  bool operator==(const IpAddress&) const = default;

 private:
  std::array<std::uint8_t, bits / 8> bytes_{};
};

}  // namespace streammill

#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace streammill {

/// The key that seals a home folder's secrets, with XChaCha20-Poly1305.
class SecretKey {
 public:
  /// Empty if the file is missing or holds no key. Throws io if it cannot be read.
  static std::optional<SecretKey> load(const std::filesystem::path& file);
  /// Writes a new key that only its owner can read, durably, replacing any file there.
  static SecretKey create(const std::filesystem::path& file);

  /// Hexadecimal. It opens only under the same `name`, so rows cannot be swapped.
  [[nodiscard]] std::string seal(std::string_view name, std::string_view value) const;
  /// Empty if it was sealed with another key, or has been changed.
  [[nodiscard]] std::optional<std::string> open(std::string_view name,
                                                std::string_view sealed) const;

 private:
  SecretKey();

  std::array<unsigned char, 32> bytes_{};
};

}  // namespace streammill

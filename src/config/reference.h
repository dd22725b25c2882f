#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace streammill {

/// What a profile holds in place of a secret: sm:NAME in the store, or env:NAME in the environment.
struct Reference {
  enum class Source : std::uint8_t { store, environment };

  Source source = Source::store;
  std::string name;

  /// Also reads ${NAME} and ${env:NAME}. Empty for any other text.
  static std::optional<Reference> parse(std::string_view text);
  [[nodiscard]] std::string text() const;
};

/// An ASCII letter or digit, '_', '-' or '.'.
[[nodiscard]] bool is_name_character(char letter);

/// Whether a profile or a secret may be called this.
[[nodiscard]] bool is_valid_name(std::string_view name);
/// Throws invalid_argument if not. The name is not quoted, as a password may have been put there.
void check_name(std::string_view name, std::string_view noun);

}  // namespace streammill

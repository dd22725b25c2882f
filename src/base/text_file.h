#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace streammill {

/// The bytes of a saved text file as UTF-8, without the byte-order mark. Reads UTF-8, UTF-16 and
/// UTF-32 in either byte order, and takes other text for Windows-1252. Line ends are left alone.
class SavedText {
 public:
  /// `bytes` must outlive this object: they are not copied when they are UTF-8 already.
  /// Throws invalid_argument, beginning with `name`, for what is binary, cut or of mixed encodings.
  SavedText(std::string_view bytes, std::string_view name);

  [[nodiscard]] std::string_view utf8() const { return converted_ ? *converted_ : original_; }

  /// Whether Windows-1252 was assumed. Any other single-byte encoding looks the same.
  [[nodiscard]] bool guessed_windows_1252() const { return guessed_windows_1252_; }

 private:
  std::string_view original_;
  std::optional<std::string> converted_;
  bool guessed_windows_1252_ = false;
};

void append_utf8(std::string& text, char32_t code_point);

}  // namespace streammill

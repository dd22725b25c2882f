#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/memory.h"

namespace streammill {

class JsonSyntaxError : public Error {
 public:
  JsonSyntaxError(const std::string& cause, std::size_t position)
      : Error(ErrorCode::invalid_argument, cause), position_(position) {}

  /// In bytes from the start of the text.
  [[nodiscard]] std::size_t position() const { return position_; }

 private:
  std::size_t position_;
};

/// Checks JSON text and passes it on without parsing it, so that every number keeps its digits.
/// Each method skips blanks first, and throws JsonSyntaxError at the first fault.
class JsonScanner {
 public:
  static constexpr int max_depth = 1024;

  explicit JsonScanner(std::string_view text) : text_(text) {}

  /// Appends the next value on one line, without blanks, and with the escapes and the forms of
  /// NaN and Infinity that forms.h gives.
  void copy_value(Bytes& out) { copy_value(out, 0); }

  /// The text that the next value, a string, stands for.
  std::string read_string();

  /// A string's text, the JSON of any other value, or nothing for a null.
  std::optional<std::string> read_text();

  /// The next character, or NUL at the end.
  char peek();
  /// Moves past `symbol` if it is next.
  bool take(char symbol);
  void expect(char symbol, std::string_view wanted);
  bool at_end();

  [[nodiscard]] std::size_t position() const { return at_; }
  [[noreturn]] void fail_expecting(std::string_view wanted) const;

 private:
  void copy_value(Bytes& out, int depth);
  void copy_members(Bytes& out, int depth);
  void copy_elements(Bytes& out, int depth);
  void copy_string(Bytes& out);
  void copy_word(Bytes& out);
  char32_t read_escape();
  [[nodiscard]] std::string_view rest() const { return text_.substr(at_); }

  std::string_view text_;
  std::size_t at_ = 0;
};

/// Appends the value that `text` spells, or `text` as a string if it is not JSON after all.
void append_json_text(std::string_view text, Bytes& out);

/// Whether all of `text` is one number as JSON spells them.
[[nodiscard]] bool is_json_number(std::string_view text);

}  // namespace streammill

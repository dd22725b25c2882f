#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace streammill::cli {

/// A command line up to the cursor. Bash leaves quoting to us, and its own words break at : and =.
struct BashLine {
  /// Splits and unquotes it, and expands nothing.
  explicit BashLine(std::string_view text);

  /// What to type next, for the line to go on with just that text.
  [[nodiscard]] std::string quoted(std::string_view text) const;

  /// The last is under the cursor, and may be empty.
  std::vector<std::string> words{""};
  /// The quote that is open, or 0.
  char quote = 0;
};

}  // namespace streammill::cli

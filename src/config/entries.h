#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace streammill {

/// One value of a profile file, whatever its format.
struct Entry {
  /// The names that lead to it, outermost first.
  std::vector<std::string> path;
  /// As it was written. A list is joined by commas, and null is "".
  std::string value;
  /// 0 where the format does not tell.
  int line = 0;
};

/// Reads JSON, YAML or properties, going by the content. `text` is UTF-8.
/// Errors give a line but never quote it, since it may hold a password.
std::vector<Entry> read_entries(std::string_view text, std::string_view source);

/// Reads a Java or librdkafka properties file whose lines end in \n.
std::vector<Entry> read_properties(std::string_view text, std::string_view source);

[[nodiscard]] bool is_quoted(std::string_view value);

/// Throws invalid_config: "SOURCE, line N: PROBLEM", leaving out what is not known.
[[noreturn]] void refuse_at(std::string_view source, int line, std::string_view problem);

}  // namespace streammill

#include "config/reference.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace streammill {
namespace {

constexpr std::size_t longest_name = 200;

}  // namespace

std::optional<Reference> Reference::parse(std::string_view text) {
  const bool braced = text.starts_with("${") && text.ends_with('}');
  if (braced) text = text.substr(2, text.size() - 3);
  Source source = Source::environment;
  if (text.starts_with("sm:")) {
    source = Source::store;
    text.remove_prefix(3);
  } else if (text.starts_with("env:")) {
    text.remove_prefix(4);
  } else if (!braced) {
    return std::nullopt;
  }
  if (!is_valid_name(text)) return std::nullopt;
  return Reference{.source = source, .name = std::string(text)};
}

std::string Reference::text() const { return (source == Source::store ? "sm:" : "env:") + name; }

bool is_name_character(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9') || letter == '_' || letter == '-' || letter == '.';
}

bool is_valid_name(std::string_view name) {
  return !name.empty() && name.size() <= longest_name && name.front() != '-' &&
         name.front() != '.' && std::ranges::all_of(name, is_name_character);
}

void check_name(std::string_view name, std::string_view noun) {
  if (is_valid_name(name)) return;
  throw Error(ErrorCode::invalid_argument,
              fmt("that cannot be a {}'s name. Use up to {} letters, digits, '_', '-' and '.', "
                  "beginning with a letter or digit.",
                  noun, longest_name));
}

}  // namespace streammill

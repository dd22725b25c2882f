#include "base/shell_word.h"

#include "base/text.h"

namespace streammill {

std::string shell_word(std::string_view text) {
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyz0123456789_-./";
  if (!text.empty() && lower_case(text).find_first_not_of(plain) == std::string::npos) {
    return std::string(text);
  }
  return fmt("'{}'", join(split(printable(text), '\''), R"('\'')"));
}

}  // namespace streammill

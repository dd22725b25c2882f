#include "cli/text_width.h"

#include <clocale>
#include <cwchar>
#include <limits>

#include "base/text.h"

namespace streammill::cli {
namespace {

struct Extent {
  std::size_t bytes = 0;
  std::size_t width = 0;
};

/// Output is UTF-8 whatever the user's locale, so it is measured in a UTF-8 one.
locale_t utf8_locale() {
  for (const char* name : {"C.UTF-8", "en_US.UTF-8", ""}) {
    if (locale_t locale = newlocale(LC_CTYPE_MASK, name, nullptr)) return locale;
  }
  return LC_GLOBAL_LOCALE;
}

Extent first_character(std::string_view text) {
  if (static_cast<unsigned char>(text.front()) < 0x80) return {.bytes = 1, .width = 1};
  static auto* const utf8 = utf8_locale();
  auto* const previous = uselocale(utf8);
  wchar_t character = 0;
  std::mbstate_t state{};
  const std::size_t bytes = std::mbrtowc(&character, text.data(), text.size(), &state);
  const int width = wcwidth(character);
  uselocale(previous);
  if (bytes > text.size()) return {.bytes = 1, .width = 1};
  return {.bytes = bytes, .width = width < 0 ? 1 : static_cast<std::size_t>(width)};
}

Extent measure(std::string_view text, std::size_t max_width) {
  Extent total;
  while (total.bytes < text.size()) {
    const Extent next = first_character(text.substr(total.bytes));
    if (next.width > max_width - total.width) break;
    total.bytes += next.bytes;
    total.width += next.width;
  }
  return total;
}

}  // namespace

std::size_t text_width(std::string_view text) {
  return measure(text, std::numeric_limits<std::size_t>::max()).width;
}

std::string_view start_within(std::string_view text, std::size_t width) {
  return text.substr(0, measure(text, width).bytes);
}

std::string wrapped(std::string_view text, std::size_t indent, std::size_t width) {
  std::string lines;
  std::size_t column = indent;
  for (const std::string& word : split(text, ' ')) {
    if (column > indent) {
      const bool fits = column + 1 + text_width(word) <= width;
      lines += fits ? " " : "\n" + std::string(indent, ' ');
      column = fits ? column + 1 : indent;
    }
    lines += word;
    column += text_width(word);
  }
  return lines + "\n";
}

}  // namespace streammill::cli

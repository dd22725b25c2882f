#include "base/text_file.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/error.h"
#include "base/text.h"

namespace streammill {
namespace {

using namespace std::string_view_literals;

struct WideEncoding {
  std::string_view mark;
  std::size_t unit_bytes = 2;
  bool big_endian = false;
};

// UTF-32 comes first, as its little-endian mark begins with that of UTF-16.
constexpr std::array<WideEncoding, 4> wide_encodings{{
    {.mark = "\xFF\xFE\0\0"sv, .unit_bytes = 4},
    {.mark = "\0\0\xFE\xFF"sv, .unit_bytes = 4, .big_endian = true},
    {.mark = "\xFF\xFE"},
    {.mark = "\xFE\xFF", .big_endian = true},
}};
constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";

[[noreturn]] void refuse(std::string_view name, std::string_view before, std::string_view cause) {
  throw Error(ErrorCode::invalid_argument,
              fmt("{}, line {}: {}. Save it again as UTF-8 text.", printable(name),
                  std::ranges::count(before, '\n') + 1, cause));
}

std::optional<WideEncoding> wide_encoding_of(std::string_view bytes) {
  for (const WideEncoding& encoding : wide_encodings) {
    if (bytes.starts_with(encoding.mark)) return encoding;
  }
  // Without a mark, UTF-16 shows in the zero half of its ASCII characters.
  const std::size_t units = std::min<std::size_t>(bytes.size() / 2, 512);
  std::size_t first_zero = 0;
  std::size_t second_zero = 0;
  for (std::size_t unit = 0; unit < units; ++unit) {
    const bool first = bytes[2 * unit] == '\0';
    const bool second = bytes[(2 * unit) + 1] == '\0';
    if (first && second) return std::nullopt;
    first_zero += first ? 1 : 0;
    second_zero += second ? 1 : 0;
  }
  if (2 * std::max(first_zero, second_zero) <= units) return std::nullopt;
  return WideEncoding{.big_endian = first_zero > second_zero};
}

char32_t take_unit(std::string_view& bytes, const WideEncoding& encoding) {
  char32_t unit = 0;
  for (std::size_t i = 0; i < encoding.unit_bytes; ++i) {
    const char byte = bytes[encoding.big_endian ? i : encoding.unit_bytes - 1 - i];
    unit = (unit << 8U) | static_cast<unsigned char>(byte);
  }
  bytes.remove_prefix(encoding.unit_bytes);
  return unit;
}

std::string from_wide(std::string_view bytes, const WideEncoding& encoding, std::string_view name) {
  bytes.remove_prefix(encoding.mark.size());
  std::string text;
  text.reserve(bytes.size() / encoding.unit_bytes);
  while (bytes.size() >= encoding.unit_bytes) {
    char32_t point = take_unit(bytes, encoding);
    if (point >= 0xD800 && point <= 0xDBFF && encoding.unit_bytes == 2 && bytes.size() >= 2) {
      const char32_t low = take_unit(bytes, encoding);
      if (low >= 0xDC00 && low <= 0xDFFF) {
        point = 0x10000 + ((point - 0xD800) << 10U) + (low - 0xDC00);
      }
    }
    if ((point >= 0xD800 && point <= 0xDFFF) || point > 0x10FFFF) {
      refuse(name, text, fmt("the text is not valid UTF-{}", 8 * encoding.unit_bytes));
    }
    append_utf8(text, point);
  }
  if (!bytes.empty()) refuse(name, text, "the file ends in the middle of a character");
  return text;
}

bool is_ascii(char byte) { return static_cast<unsigned char>(byte) < 0x80; }

/// Where the first run of non-ASCII bytes begins that is, or is not, valid UTF-8.
std::optional<std::size_t> find_run(std::string_view bytes, bool valid) {
  for (std::size_t start = 0; start < bytes.size(); ++start) {
    std::size_t end = start;
    while (end < bytes.size() && !is_ascii(bytes[end])) ++end;
    if (end > start && is_utf8(bytes.substr(start, end - start)) == valid) return start;
    start = end;
  }
  return std::nullopt;
}

std::string from_windows_1252(std::string_view bytes) {
  // Bytes 0x80 to 0x9F; the others are their own code points.
  constexpr std::u16string_view differing = u"€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8DŽ\x8F\x90‘’“”•–—˜™š›œ\x9DžŸ";
  static_assert(differing.size() == 32);
  std::string text;
  text.reserve(bytes.size() + (bytes.size() / 16));
  for (const char letter : bytes) {
    const auto byte = static_cast<unsigned char>(letter);
    append_utf8(text, byte >= 0x80 && byte < 0xA0 ? differing[byte - 0x80U] : char16_t{byte});
  }
  return text;
}

}  // namespace

SavedText::SavedText(std::string_view bytes, std::string_view name) : original_(bytes) {
  const bool marked_utf8 = bytes.starts_with(utf8_mark);
  if (marked_utf8) {
    original_.remove_prefix(utf8_mark.size());
  } else if (const auto wide = wide_encoding_of(bytes)) {
    converted_ = from_wide(bytes, *wide, name);
  }
  if (const std::size_t zero = utf8().find('\0'); zero != std::string_view::npos) {
    refuse(name, utf8().substr(0, zero), "it holds a zero byte, so this is not a text file");
  }
  if (converted_ || is_utf8(original_)) return;
  // Reading UTF-8 with one stray byte as Windows-1252 would garble all its other characters.
  if (marked_utf8 || find_run(original_, true)) {
    refuse(name, original_.substr(0, find_run(original_, false).value_or(0)),
           "this line is not UTF-8 though the rest is");
  }
  converted_ = from_windows_1252(original_);
  guessed_windows_1252_ = true;
}

void append_utf8(std::string& text, char32_t code_point) {
  const auto point = static_cast<std::uint32_t>(code_point);
  if (point < 0x80) {
    text += static_cast<char>(point);
    return;
  }
  const unsigned following = 1U + (point >= 0x800 ? 1U : 0U) + (point >= 0x10000 ? 1U : 0U);
  text += static_cast<char>((0xFF80U >> following) | (point >> (6U * following)));
  for (unsigned left = following; left > 0; --left) {
    text += static_cast<char>(0x80U | ((point >> (6U * (left - 1))) & 0x3FU));
  }
}

}  // namespace streammill

#include "base/text.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

namespace streammill {
namespace {

std::string escape(char32_t value) {
  if (value == '\n') return "\\n";
  if (value == '\r') return "\\r";
  if (value == '\t') return "\\t";
  const auto number = static_cast<std::uint32_t>(value);
  return number < 0x80 ? fmt("\\x{:02x}", number) : fmt("\\u{:04x}", number);
}

/// Counts insertions, deletions, substitutions and swaps of neighbours.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> previous(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(previous.begin(), previous.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t substitution = previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, substitution});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
    std::swap(older, previous);
    std::swap(previous, row);
  }
  return previous.back();
}

}  // namespace

std::string format_arguments(std::string_view pattern, std::format_args arguments) {
  return std::vformat(pattern, arguments);
}

CodePoint first_code_point(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return {.value = lead, .size = 1};
  if (lead < 0xC2 || lead > 0xF4) return {};
  const std::size_t size = 2U + (lead >= 0xE0 ? 1U : 0U) + (lead >= 0xF0 ? 1U : 0U);
  if (text.size() < size) return {};
  char32_t value = lead & (0x7FU >> size);
  for (const char next : text.substr(1, size - 1)) {
    const auto byte = static_cast<unsigned char>(next);
    if ((byte & 0xC0U) != 0x80) return {};
    value = (value << 6U) | (byte & 0x3FU);
  }
  const bool overlong = (size == 3 && value < 0x800) || (size == 4 && value < 0x10000);
  const bool surrogate = value >= 0xD800 && value <= 0xDFFF;
  if (overlong || surrogate || value > 0x10FFFF) return {};
  return {.value = value, .size = size};
}

bool drives_terminal(char32_t value) {
  return value < 0x20 || (value >= 0x7F && value <= 0x9F) || (value >= 0x2028 && value <= 0x202E) ||
         (value >= 0x2066 && value <= 0x2069);
}

bool is_utf8(std::string_view text) {
  constexpr std::uint64_t high_bits = 0x8080808080808080;
  while (!text.empty()) {
    if (std::uint64_t word = 0; text.size() >= sizeof word) {
      std::memcpy(&word, text.data(), sizeof word);
      if ((word & high_bits) == 0) {
        text.remove_prefix(sizeof word);
        continue;
      }
    }
    const std::size_t size = first_code_point(text).size;
    if (size == 0) return false;
    text.remove_prefix(size);
  }
  return true;
}

std::string printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const CodePoint point = first_code_point(text);
    if (point.size == 0) {
      out += fmt("\\x{:02x}", static_cast<unsigned char>(text.front()));
    } else if (drives_terminal(point.value)) {
      out += escape(point.value);
    } else {
      out += text.substr(0, point.size);
    }
    text.remove_prefix(std::max<std::size_t>(point.size, 1));
  }
  return out;
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t longest = 250;
  return "'" + printable(text.substr(0, longest)) + (text.size() > longest ? "…'" : "'");
}

std::string redacted(std::string_view text, std::span<const std::string> secrets) {
  std::string out;
  std::size_t hidden_until = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool hiding = at < hidden_until;
    for (const std::string& secret : secrets) {
      if (text.substr(at).starts_with(secret))
        hidden_until = std::max(hidden_until, at + secret.size());
    }
    if (at >= hidden_until) {
      out += text[at];
    } else if (!hiding) {
      out += "***";
    }
  }
  return out;
}

std::string lower_case(std::string_view text) {
  std::string out(text);
  for (char& letter : out) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return out;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (std::size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find(separator);
    parts.emplace_back(text.substr(0, end));
  }
  return parts;
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  std::string out;
  for (const std::string& part : parts) {
    if (&part != parts.data()) out += separator;
    out += part;
  }
  return out;
}

std::string did_you_mean(std::string_view wanted, std::span<const std::string> known) {
  constexpr std::size_t longest = 300;
  if (wanted.size() > longest) return "";
  const std::string target = lower_case(wanted);
  const std::size_t allowed = std::max<std::size_t>(1, (target.size() + 1) / 3);
  std::vector<std::pair<std::size_t, std::string>> near;
  for (const std::string& name : known) {
    if (name.size() > longest || name == wanted) continue;
    const std::string candidate = lower_case(name);
    const std::size_t distance = edit_distance(target, candidate);
    const bool contains = target.size() >= 4 && candidate.find(target) != std::string::npos;
    if (distance <= allowed || contains) near.emplace_back(distance, in_quotes(name));
  }
  if (near.empty()) return "";
  std::ranges::sort(near);
  near.resize(std::min<std::size_t>(near.size(), 3));
  std::string names = near.front().second;
  for (std::size_t i = 1; i < near.size(); ++i) {
    names += (i + 1 == near.size() ? " or " : ", ") + near[i].second;
  }
  return " Did you mean " + names + "?";
}

std::string with_commas(std::int64_t number) {
  std::string digits = std::to_string(number);
  const std::size_t first = number < 0 ? 1 : 0;
  for (std::size_t at = digits.size(); at > first + 3; at -= 3) digits.insert(at - 3, ",");
  return digits;
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt("{} {}{}", with_commas(count), noun, count == 1 ? "" : "s");
}

}  // namespace streammill

#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "base/text_file.h"
#include "config/entries.h"

namespace streammill {
namespace {

/// Java reads backslashes as escapes and librdkafka does not. Only its files have these names.
bool is_for_librdkafka(const std::vector<std::string>& lines) {
  return std::ranges::any_of(lines, [](const std::string& line) {
    const std::string_view name = trim(std::string_view(line).substr(0, line.find('=')));
    return name == "sasl.password" || name == "ssl.ca.location" || name == "ssl.key.location" ||
           name == "sasl.oauthbearer.client.secret";
  });
}

bool continues(std::string_view line) {
  return (line.size() - (line.find_last_not_of('\\') + 1)) % 2 == 1;
}

/// Reads the \uXXXX that `text` begins with, if it does.
bool take_unicode_escape(std::string_view& text, char32_t& unit) {
  if (text.size() < 6 || !text.starts_with("\\u")) return false;
  const std::string_view digits = text.substr(2, 4);
  std::uint16_t number = 0;
  if (std::from_chars(digits.begin(), digits.end(), number, 16).ptr != digits.end()) return false;
  unit = number;
  text.remove_prefix(6);
  return true;
}

std::string unescaped(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    if (char32_t point = 0; take_unicode_escape(text, point)) {
      if (char32_t low = 0; point >= 0xD800 && point <= 0xDBFF && take_unicode_escape(text, low)) {
        point = 0x10000 + ((point - 0xD800) << 10U) + (low & 0x3FFU);
      }
      append_utf8(out, point);
    } else if (text.front() == '\\' && text.size() > 1) {
      const std::size_t control = std::string_view("tnrf").find(text[1]);
      out += control == std::string_view::npos ? text[1] : std::string_view("\t\n\r\f")[control];
      text.remove_prefix(2);
    } else {
      out += text.front();
      text.remove_prefix(1);
    }
  }
  return out;
}

/// To Kafka's clients quotes are part of a value. Around the servers they can only be a habit.
void drop_habitual_quotes(std::vector<Entry>& entries) {
  const auto quotes_servers = [](const Entry& entry) {
    return entry.path.front().ends_with("servers") && is_quoted(entry.value);
  };
  if (std::ranges::none_of(entries, quotes_servers)) return;
  for (Entry& entry : entries) {
    if (is_quoted(entry.value)) entry.value = entry.value.substr(1, entry.value.size() - 2);
  }
}

}  // namespace

std::vector<Entry> read_properties(std::string_view text, std::string_view source) {
  const std::vector<std::string> lines = split(text, '\n');
  const bool escapes = !is_for_librdkafka(lines);
  std::vector<Entry> entries;
  for (std::size_t next = 0; next < lines.size();) {
    std::string line(trim(lines[next++]));
    const int number = static_cast<int>(next);
    if (line.empty() || line.front() == '#' || line.front() == '!') continue;
    while (escapes && continues(line) && next < lines.size()) {
      line.pop_back();
      line += trim(lines[next++]);
    }
    const std::size_t name_end = std::min(line.find_first_of("=: \t"), line.size());
    std::string_view value = trim(std::string_view(line).substr(name_end));
    if (value.starts_with('=') || value.starts_with(':')) {
      value = trim(value.substr(1));
    } else if (value.empty() || line.find('.') > name_end) {
      refuse_at(source, number,
                "this is not NAME=VALUE. If it belongs to the line above, end that line with a "
                "backslash.");
    }
    entries.push_back({.path = {line.substr(0, name_end)},
                       .value = escapes ? unescaped(value) : std::string(value),
                       .line = number});
  }
  drop_habitual_quotes(entries);
  return entries;
}

}  // namespace streammill

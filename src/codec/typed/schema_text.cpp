#include "codec/typed/schema_text.h"

#include <algorithm>

#include "base/error.h"
#include "base/small_file.h"
#include "base/text.h"
#include "base/text_file.h"

namespace streammill {
namespace {

constexpr std::string_view blanks = " \t\n";

/// Of the string, the comment or the one other byte that `text` begins with.
std::size_t token_length(std::string_view text) {
  if (text.starts_with("//")) return std::min(text.find('\n'), text.size());
  if (text.starts_with("/*")) return std::min(text.find("*/", 2), text.size() - 2) + 2;
  if (!text.starts_with('"') && !text.starts_with('\'')) return 1;
  std::size_t at = 1;
  while (at < text.size() && text[at] != text.front() && text[at] != '\n') {
    at += text[at] == '\\' ? 2 : 1;
  }
  return std::min(at + 1, text.size());
}

std::string with_plain_lines(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    out.append(trim(line).starts_with("```") ? "" : line) += '\n';
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  }
  return out;
}

/// Only between strings, where they cannot be meant.
std::string with_plain_spaces(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    std::string_view token = text.substr(0, token_length(text));
    bool is_space = false;
    for (const std::string_view space : {"\u00A0", "\u200B", "\u202F", "\uFEFF", "\x1A"}) {
      if (!text.starts_with(space)) continue;
      token = space;
      is_space = true;
    }
    out += is_space ? " " : token;
    text.remove_prefix(token.size());
  }
  return out;
}

void blank_trailing_commas(std::string& json) {
  const std::string_view text = json;
  for (std::size_t at = 0; at < text.size(); at += token_length(text.substr(at))) {
    if (text[at] != ',') continue;
    const std::size_t next = text.find_first_not_of(blanks, at + 1);
    if (next != std::string::npos && (text[next] == '}' || text[next] == ']')) json[at] = ' ';
  }
}

}  // namespace

std::string read_schema_file(const std::filesystem::path& file) {
  try {
    return read_small_file(file, max_schema_bytes, "the schema file");
  } catch (const Error& error) {
    throw Error(ErrorCode::invalid_schema, error.what());
  }
}

std::string tidied_schema(std::string_view bytes, std::string_view name) {
  std::string text;
  try {
    text = with_plain_spaces(with_plain_lines(SavedText(bytes, name).utf8()));
  } catch (const Error& error) {
    throw Error(ErrorCode::invalid_schema, error.what());
  }
  std::string json = without_comments(text);
  if (!begins_as_json(json)) return text;
  blank_trailing_commas(json);
  return std::string(json.substr(0, json.find_last_not_of(blanks) + 1));
}

std::string without_comments(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const std::string_view token = text.substr(0, token_length(text));
    if (token.size() > 1 && token.starts_with('/')) {
      for (const char letter : token) out += letter == '\n' ? '\n' : ' ';
    } else {
      out += token;
    }
    text.remove_prefix(token.size());
  }
  return out;
}

bool begins_as_json(std::string_view text) { return trim(text).find_first_of("{[\"") == 0; }

}  // namespace streammill

#include "codec/json/scanner.h"

#include <charconv>
#include <cstdint>

#include "base/text.h"
#include "base/text_file.h"
#include "codec/json/forms.h"

namespace streammill {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool is_in_word(char letter) {
  return is_digit(letter) || (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         letter == '.' || letter == '-' || letter == '+';
}

std::string_view first_word(std::string_view text) {
  std::size_t size = 0;
  while (size < text.size() && is_in_word(text[size])) ++size;
  return text.substr(0, size);
}

bool skip_digits(std::string_view& text) {
  const std::size_t before = text.size();
  while (!text.empty() && is_digit(text.front())) text.remove_prefix(1);
  return text.size() < before;
}

bool skip(std::string_view& text, char symbol) {
  const bool found = text.starts_with(symbol);
  if (found) text.remove_prefix(1);
  return found;
}

}  // namespace

bool is_json_number(std::string_view text) {
  skip(text, '-');
  if (!skip(text, '0') && !skip_digits(text)) return false;
  if (skip(text, '.') && !skip_digits(text)) return false;
  if (skip(text, 'e') || skip(text, 'E')) {
    if (!skip(text, '+')) skip(text, '-');
    if (!skip_digits(text)) return false;
  }
  return text.empty();
}

char JsonScanner::peek() {
  for (; at_ < text_.size(); ++at_) {
    const char next = text_[at_];
    if (next != ' ' && next != '\n' && next != '\r' && next != '\t') return next;
  }
  return '\0';
}

bool JsonScanner::take(char symbol) {
  if (peek() != symbol) return false;
  ++at_;
  return true;
}

void JsonScanner::expect(char symbol, std::string_view wanted) {
  if (!take(symbol)) fail_expecting(wanted);
}

bool JsonScanner::at_end() { return peek() == '\0' && at_ == text_.size(); }

void JsonScanner::fail_expecting(std::string_view wanted) const {
  std::string found = "the end";
  if (!rest().empty()) {
    const std::size_t character = std::max<std::size_t>(first_code_point(rest()).size, 1);
    found = in_quotes(rest().substr(0, std::max(character, first_word(rest()).size())));
  }
  throw JsonSyntaxError(fmt("expected {} but found {}", wanted, found), at_);
}

void JsonScanner::copy_value(Bytes& out, int depth) {
  if (depth > max_depth) {
    throw JsonSyntaxError(fmt("values are nested more than {} deep", max_depth), at_);
  }
  if (take('{')) {
    copy_members(out, depth + 1);
  } else if (take('[')) {
    copy_elements(out, depth + 1);
  } else if (peek() == '"') {
    copy_string(out);
  } else {
    copy_word(out);
  }
}

void JsonScanner::copy_members(Bytes& out, int depth) {
  out.push('{');
  for (bool first = true; !take('}'); first = false) {
    if (!first) {
      expect(',', "a comma or }");
      out.push(',');
    }
    copy_string(out);
    expect(':', "a colon");
    out.push(':');
    copy_value(out, depth);
  }
  out.push('}');
}

void JsonScanner::copy_elements(Bytes& out, int depth) {
  out.push('[');
  for (bool first = true; !take(']'); first = false) {
    if (!first) {
      expect(',', "a comma or ]");
      out.push(',');
    }
    copy_value(out, depth);
  }
  out.push(']');
}

void JsonScanner::copy_string(Bytes& out) {
  expect('"', "a name in double quotes");
  out.push('"');
  while (!rest().starts_with('"')) {
    const std::size_t start = at_;
    if (const std::size_t plain = forms::plain_run(rest()); plain > 0) {
      at_ += plain;
      out.append(text_.substr(start, plain));
    } else if (rest().starts_with('\\')) {
      read_escape();
      out.append(text_.substr(start, at_ - start));
    } else if (!rest().empty() && static_cast<unsigned char>(rest().front()) >= ' ') {
      at_ += forms::append_json_character(rest(), out);
    }
    if (at_ == start) fail_expecting("a closing quote");
  }
  ++at_;
  out.push('"');
}

void JsonScanner::copy_word(Bytes& out) {
  const std::string_view word = first_word(rest());
  if (is_json_number(word) || word == "true" || word == "false" || word == "null") {
    out.append(word);
  } else if (word == "NaN" || word == "Infinity" || word == "-Infinity") {
    double number = 0;
    std::from_chars(word.begin(), word.end(), number);
    forms::append_non_finite_json(number, out);
  } else {
    fail_expecting("a value");
  }
  at_ += word.size();
}

char32_t JsonScanner::read_escape() {
  constexpr std::string_view names = "\"\\/bfnrt";
  constexpr std::string_view meanings = "\"\\/\b\f\n\r\t";
  ++at_;
  if (rest().starts_with('u')) {
    const std::string_view digits = text_.substr(++at_, 4);
    std::uint16_t unit = 0;
    if (std::from_chars(digits.begin(), digits.end(), unit, 16).ptr - digits.begin() != 4) {
      fail_expecting("four hex digits after \\u");
    }
    at_ += 4;
    return unit;
  }
  const std::size_t index = rest().empty() ? std::string_view::npos : names.find(rest().front());
  if (index == std::string_view::npos) fail_expecting("an escape such as \\\\ after the backslash");
  ++at_;
  return static_cast<char32_t>(meanings[index]);
}

std::string JsonScanner::read_string() {
  expect('"', "text in double quotes");
  std::string text;
  while (!rest().starts_with('"')) {
    if (rest().empty() || static_cast<unsigned char>(rest().front()) < ' ') {
      fail_expecting("a closing quote");
    }
    if (!rest().starts_with('\\')) {
      text += text_[at_++];
      continue;
    }
    char32_t point = read_escape();
    if (point >= 0xD800 && point <= 0xDFFF) {
      const char32_t low = rest().starts_with("\\u") ? read_escape() : 0;
      if (point > 0xDBFF || low < 0xDC00 || low > 0xDFFF) {
        throw JsonSyntaxError("a \\u escape gives only half of a character", at_);
      }
      point = 0x10000 + ((point - 0xD800) << 10U) + (low - 0xDC00);
    }
    append_utf8(text, point);
  }
  ++at_;
  return text;
}

std::optional<std::string> JsonScanner::read_text() {
  if (peek() == '"') return read_string();
  Bytes json = Bytes::unlimited();
  copy_value(json);
  if (json.view() == "null") return std::nullopt;
  return std::string(json.view());
}

void append_json_text(std::string_view text, Bytes& out) {
  const std::size_t start = out.size();
  try {
    JsonScanner scanner(text);
    scanner.copy_value(out);
    if (!scanner.at_end()) scanner.fail_expecting("the end");
  } catch (const JsonSyntaxError&) {
    out.truncate(start);
    forms::append_json_string(text, out);
  }
}

}  // namespace streammill

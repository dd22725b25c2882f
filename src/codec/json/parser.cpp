#include "codec/json/parser.h"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <random>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"
#include "message/message.h"

namespace streammill::json {
namespace {

static_assert(Message::padding >= simdjson::SIMDJSON_PADDING);

/// Random, so that no message can hold it by chance or by design.
const std::string& number_mark() {
  static const std::string mark = [] {
    std::random_device random;
    return fmt("\x7f{:08x}{:08x}{:08x}", random(), random(), random());
  }();
  return mark;
}

template <class Number>
std::errc try_number(std::string_view token) {
  Number number{};
  const char* end = std::to_address(token.end());
  const auto [rest, status] = std::from_chars(std::to_address(token.begin()), end, number);
  return rest == end ? status : std::errc::invalid_argument;
}

/// The value of a bare token that simdjson refuses and Python accepts.
std::optional<std::string_view> special_value(std::string_view token) {
  if (token == "NaN" || token == "Infinity" || token == "-Infinity") return token;
  const bool negative = token.starts_with('-');
  const std::string_view digits = token.substr(negative ? 1 : 0);
  if (digits.starts_with('0') && !digits.starts_with("0.")) return std::nullopt;
  const std::errc as_integer =
      negative ? try_number<std::int64_t>(token) : try_number<std::uint64_t>(token);
  if (as_integer == std::errc::result_out_of_range) return token;
  const std::size_t exponent = digits.find_first_of("eE");
  const bool tiny = exponent != std::string_view::npos
                        ? digits.substr(exponent + 1).starts_with('-')
                        : digits.starts_with('0');
  if (tiny || try_number<double>(token) != std::errc::result_out_of_range) return std::nullopt;
  return negative ? "-Infinity" : "Infinity";
}

std::size_t string_length(std::string_view text) {
  std::size_t at = 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return std::min(at + 1, text.size());
}

/// Copies `text` with its special numbers marked. Says whether there were any.
bool mark_special_numbers(std::string_view text, std::string& out) {
  constexpr std::string_view delimiters = "\"{}[],: \t\r\n";
  out.clear();
  bool found = false;
  while (!text.empty()) {
    const std::size_t length =
        text.front() == '"'
            ? string_length(text)
            : std::clamp<std::size_t>(text.find_first_of(delimiters), 1, text.size());
    const std::string_view token = text.substr(0, length);
    text.remove_prefix(length);
    const auto special = length >= 3 && token.front() != '"' ? special_value(token) : std::nullopt;
    if (special && !trim(text).starts_with(':')) {
      out.append("\"").append(number_mark()).append(*special).append("\"");
      found = true;
    } else {
      out += token;
    }
  }
  return found;
}

}  // namespace

Parser::Parser() {
  // simdjson counts the document itself as a level.
  if (parser_.allocate(0, max_depth + 1) != simdjson::SUCCESS) throw std::bad_alloc();
}

simdjson::simdjson_result<Element> Parser::parse_padded(std::string_view text) {
  if (constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
      text.starts_with(byte_order_mark)) {
    text.remove_prefix(byte_order_mark.size());
  }
  auto result = parser_.parse(std::to_address(text.begin()), text.size(), false);
  if (result.error() == simdjson::SUCCESS) [[likely]]
    return result;
  if (result.error() == simdjson::MEMALLOC) throw std::bad_alloc();
  if (!mark_special_numbers(text, rewritten_)) return result;
  return parser_.parse(rewritten_);
}

Element Parser::parse(std::string_view text) {
  const simdjson::padded_string padded(text);
  const auto result = parse_padded(padded);
  if (result.error() != simdjson::SUCCESS) {
    throw Error(ErrorCode::internal, "cannot read back our own JSON: " + explain(result.error()));
  }
  return result.value_unsafe();
}

std::string explain(simdjson::error_code code) {
  switch (code) {
    case simdjson::EMPTY:
      return "the value is empty";
    case simdjson::DEPTH_ERROR:
      return fmt("JSON nested deeper than the limit of {} levels", max_depth);
    case simdjson::UTF8_ERROR:
      return "not JSON: the value is not UTF-8";
    case simdjson::STRING_ERROR:
      return "not JSON: a string has a bad escape or half of a surrogate pair";
    case simdjson::UNESCAPED_CHARS:
      return "not JSON: a string holds a raw control character";
    case simdjson::UNCLOSED_STRING:
      return "not JSON: a string is never closed";
    case simdjson::NUMBER_ERROR:
    case simdjson::BIGINT_ERROR:
      return "not JSON: a number is malformed";
    default:
      return "not JSON, or cut short";
  }
}

std::optional<std::string_view> unmark_number(std::string_view text) {
  if (!text.starts_with(number_mark())) return std::nullopt;
  return text.substr(number_mark().size());
}

std::vector<Entry> distinct_entries(const Element& object) {
  constexpr std::size_t few = 16;
  const simdjson::dom::object fields = object.get_object().value_unsafe();
  std::vector<Entry> entries;
  entries.reserve(fields.size());
  std::unordered_map<std::string_view, std::size_t> places;
  for (const auto [key, value] : fields) {
    const std::size_t place =
        fields.size() <= few ? static_cast<std::size_t>(
                                   std::ranges::find(entries, key, &Entry::first) - entries.begin())
                             : places.try_emplace(key, entries.size()).first->second;
    if (place == entries.size()) entries.emplace_back(key, value);
    entries[place].second = value;
  }
  return entries;
}

}  // namespace streammill::json

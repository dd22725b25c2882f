#include "broker/nats/protocol.h"

#include <algorithm>
#include <array>
#include <limits>

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"

namespace streammill::nats {
namespace {

/// An INFO lists a whole cluster's addresses.
constexpr std::size_t longest_line = mebibyte;
/// The API sends a stored message as base64.
constexpr std::size_t largest_message = 2 * max_message_bytes;

[[noreturn]] void refuse(std::string_view line) {
  throw Error(ErrorCode::broker, fmt("the server sent {}, which is not the NATS protocol. Check "
                                     "that the address is a NATS server's client port.",
                                     in_quotes(line)));
}

bool is_blank(char byte) { return byte == ' ' || byte == '\t'; }

/// Removes the next word from `line`. Empty at its end.
std::string_view take_word(std::string_view& line) {
  const auto* begin = std::ranges::find_if_not(line, is_blank);
  const auto* end = std::find_if(begin, line.end(), is_blank);
  line = {end, line.end()};
  return {begin, end};
}

/// Removes the text up to the next `separator`, and that too.
std::string_view take_until(std::string_view& text, std::string_view separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), taken.size() + separator.size()));
  return taken;
}

/// `arguments` are: subject, subscription, [reply], [size of headers], size in all.
std::optional<Frame> parse_message(std::string_view bytes, std::string_view line,
                                   std::string_view arguments, bool has_headers) {
  std::array<std::string_view, 6> words;
  std::size_t count = 0;
  while (count < words.size() && !(words[count] = take_word(arguments)).empty()) ++count;
  const std::size_t least = has_headers ? 4 : 3;
  if (count != least && count != least + 1) refuse(line);
  const auto subscription = whole_number(words[1]);
  const auto total = whole_number(words[count - 1]);
  const auto headers = has_headers ? whole_number(words[count - 2]) : 0;
  if (!subscription || !total || !headers || *headers > *total) refuse(line);
  const auto size = static_cast<std::size_t>(*total);
  if (size > largest_message) refuse(line);

  bytes.remove_prefix(line.size() + line_end.size());
  if (bytes.size() < size + line_end.size()) return std::nullopt;
  if (!bytes.substr(size).starts_with(line_end)) refuse(line);
  const std::string_view block = bytes.substr(0, static_cast<std::size_t>(*headers));
  return Frame{.size = line.size() + size + 2 * line_end.size(),
               .subscription = *subscription,
               .subject = words[0],
               .reply = count > least ? words[2] : std::string_view(),
               .header_block = block,
               .body = bytes.substr(block.size(), size - block.size())};
}

}  // namespace

std::optional<Frame> parse_frame(std::string_view bytes) {
  const std::size_t end = bytes.substr(0, longest_line).find('\n');
  if (end == std::string_view::npos) {
    if (bytes.size() >= longest_line) refuse(bytes);
    return std::nullopt;
  }
  if (end == 0 || bytes[end - 1] != '\r') refuse(bytes.substr(0, end));
  const std::string_view line = bytes.substr(0, end - 1);
  std::string_view rest = line;
  const std::string_view verb = take_word(rest);
  if (verb == "MSG" || verb == "HMSG") return parse_message(bytes, line, rest, verb == "HMSG");

  using enum Frame::Kind;
  for (const auto& [name, kind] :
       {std::pair("INFO", info), {"PING", ping}, {"PONG", pong}, {"+OK", ok}, {"-ERR", error}}) {
    if (verb != name) continue;
    rest = trim(rest);
    if (rest.size() >= 2 && rest.front() == '\'' && rest.back() == '\'') {
      rest = rest.substr(1, rest.size() - 2);
    }
    return Frame{.kind = kind, .size = end + 1, .body = rest};
  }
  refuse(line);
}

Status status_of(std::string_view header_block) {
  if (!header_block.starts_with(header_version)) return {};
  std::string_view line = take_until(header_block, line_end).substr(header_version.size());
  const std::string_view digits = take_word(line);
  if (digits.size() != 3) return {};
  return {.code = static_cast<int>(whole_number(digits).value_or(0)), .text = trim(line)};
}

void parse_headers(std::string_view header_block, std::vector<Header>& headers) {
  headers.clear();
  while (!header_block.empty()) {
    const std::string_view line = take_until(header_block, line_end);
    if (line.empty() || line == header_version) continue;
    const std::size_t colon = line.find(':');
    if (colon == std::string_view::npos) {
      headers.push_back({.name = line});
      continue;
    }
    std::string_view value = line.substr(colon + 1);
    if (value.starts_with(' ')) value.remove_prefix(1);
    headers.push_back({.name = line.substr(0, colon), .value = value});
  }
}

std::optional<Stamp> parse_stamp(std::string_view reply) {
  // $JS.ACK.[domain.account.]stream.consumer.deliveries.stream_seq.consumer_seq.time.pending[.…]
  constexpr std::string_view prefix = "$JS.ACK.";
  if (!reply.starts_with(prefix)) return std::nullopt;
  std::array<std::string_view, 9> tokens;
  std::size_t count = 0;
  for (reply.remove_prefix(prefix.size()); count < tokens.size() && !reply.empty(); ++count) {
    const auto* dot = std::ranges::find(reply, '.');
    tokens[count] = {reply.begin(), dot};
    reply = {dot == reply.end() ? dot : dot + 1, reply.end()};
  }
  if (count != 7 && count != 9) return std::nullopt;
  const auto in_stream = whole_number(tokens[count - 4]);
  const auto in_consumer = whole_number(tokens[count - 3]);
  const auto time = whole_number(tokens[count - 2]);
  if (!in_stream || !in_consumer || !time) return std::nullopt;
  return Stamp{.stream_sequence = *in_stream,
               .consumer_sequence = *in_consumer,
               .time_ns = *time,
               .pending = whole_number(tokens[count - 1]).value_or(0)};
}

std::optional<std::int64_t> whole_number(std::string_view text) {
  const auto number = to_number<std::uint64_t>(text);
  constexpr std::uint64_t largest = std::numeric_limits<std::int64_t>::max() / 2;
  if (!number || *number > largest) return std::nullopt;
  return static_cast<std::int64_t>(*number);
}

}  // namespace streammill::nats

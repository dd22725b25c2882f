#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "message/message.h"

/// Reads what a NATS server sends. Nothing here does I/O, and every view points into its input.
namespace streammill::nats {

constexpr std::string_view line_end = "\r\n";
constexpr std::string_view header_version = "NATS/1.0";

struct Frame {
  enum class Kind : std::uint8_t { message, info, ping, pong, ok, error };

  Kind kind = Kind::message;
  /// On the wire.
  std::size_t size = 0;
  std::int64_t subscription = 0;
  std::string_view subject;
  std::string_view reply;
  std::string_view header_block;
  /// A message's payload, or the text of an info or error.
  std::string_view body;
};

/// The frame that `bytes` begin with, or nothing until it is whole. Throws if they begin none.
std::optional<Frame> parse_frame(std::string_view bytes);

struct Status {
  /// 0 if there is none.
  int code = 0;
  std::string_view text;
};

/// From a first line such as "NATS/1.0 404 No Messages".
Status status_of(std::string_view header_block);

/// Replaces `headers`. Servers store any bytes here, so a line that is no header is kept as a
/// name without a value.
void parse_headers(std::string_view header_block, std::vector<Header>& headers);

/// What JetStream says of a delivered message, in its reply subject.
struct Stamp {
  std::int64_t stream_sequence = 0;
  std::int64_t consumer_sequence = 0;
  std::int64_t time_ns = 0;
  /// The messages that the consumer has yet to give.
  std::int64_t pending = 0;
};

std::optional<Stamp> parse_stamp(std::string_view reply);

/// Digits only, and small enough that adding to it is safe.
std::optional<std::int64_t> whole_number(std::string_view text);

}  // namespace streammill::nats

// A query's talk with its process. pool.cpp has who gets a turn.

#include <utility>

#include "base/bytes.h"
#include "base/text.h"
#include "sql/parse.h"
#include "sql/sandbox/pool.h"

namespace streammill::sql {
namespace {

constexpr Duration longest_start = std::chrono::minutes(1);

}  // namespace

Place place_in(const std::string& text, std::size_t character) {
  const std::string_view before =
      std::string_view(text).substr(0, byte_of_character(text, character));
  Place place{.character = character + 1};
  for (const char byte : before) {
    if (byte == '\n') {
      ++place.line;
      place.column = 1;
    } else if (begins_character(byte)) {
      ++place.column;
    }
  }
  return place;
}

Pool::Turn::Turn(Pool& pool, const SandboxLimits& limits, bool is_quick, Call& call)
    : pool_(&pool),
      limits_(&limits),
      call_(&call),
      process_(pool.enter(limits, is_quick, call)),
      is_quick_(is_quick) {
  try {
    if (!process_ || !process_->channel().is_quiet()) start();
  } catch (...) {
    pool.leave(nullptr, is_quick);
    throw;
  }
  started_ = true;
  deadline_ = call.elapsed() + limits.timeout;
}

Pool::Turn::~Turn() {
  if (!finished_) process_.reset();
  pool_->leave(std::move(process_), is_quick_);
}

void Pool::Turn::start() {
  process_ = std::make_unique<Process>(limits_->memory_bytes);
  deadline_ = call_->elapsed() + longest_start;
  receive("");
}

void Pool::Turn::check_time() {
  call_->check();
  if (!call_->expired() && call_->elapsed() < deadline_) return;
  if (!started_) {
    throw Error(ErrorCode::timeout,
                "the query's process did not start in time. Raise timeout, or try again when the "
                "machine is less busy.");
  }
  throw Error(ErrorCode::timeout,
              fmt("the query was stopped, as it was still running after {}. Check that its "
                  "recursion ends and its joins have conditions, or ask for less.",
                  format_duration(call_->expired() ? *call_->timeout() : limits_->timeout)));
}

void Pool::Turn::send(const nlohmann::json& head, const Buffer& body, int file) {
  try {
    process_->channel().send(head, body, file, [this] { check_time(); });
  } catch (const ChannelClosed&) {
    throw process_->cause_of_death();
  }
}

Frame Pool::Turn::receive(const std::string& text) {
  Frame frame;
  try {
    check_time();
    frame = process_->channel().receive(limits_->max_result_bytes + 16 * mebibyte,
                                        [this] { check_time(); });
  } catch (const ChannelClosed&) {
    throw process_->cause_of_death();
  }
  finished_ = !frame.is("ready") && !frame.is("plan") && !frame.is("next") &&
              !frame.head.value("broken", false);
  if (frame.is("too large")) {
    throw Error(
        ErrorCode::limit_exceeded,
        fmt("the result is larger than {}. Select fewer rows or columns, or shorter values.",
            format_bytes(limits_->max_result_bytes)));
  }
  if (!frame.is("refused")) return frame;
  const std::string message = frame.head.at("message");
  const nlohmann::json& character = frame.head.at("character");
  if (character.is_null()) throw Error(ErrorCode::invalid_query, message);
  throw PlacedError(message, place_in(text, character));
}

}  // namespace streammill::sql

#include "sql/sandbox/pool.h"

#include <algorithm>
#include <utility>

#include "base/bytes.h"
#include "base/text.h"
#include "sql/busy.h"
#include "sql/parse.h"

namespace streammill::sql {
namespace {

constexpr Duration longest_start = std::chrono::minutes(1);

[[noreturn]] void refuse_as_busy(const SandboxLimits& limits) {
  throw Busy(
      fmt("too many queries at once: {} may run, and this one got no turn. Try again "
          "shortly.",
          limits.max_running));
}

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

Pool::Pool(Duration longest_idle)
    : longest_idle_(longest_idle),
      keeper_([this](const std::stop_token& stop) { end_idle(stop); }) {}

std::unique_ptr<Process> Pool::enter(const SandboxLimits& limits, bool is_quick, Call& call) {
  const Duration deadline = call.elapsed() + limits.timeout;
  std::unique_lock lock(mutex_);
  if (running_ + std::ssize(waiting_) >= limits.max_running + limits.max_waiting) {
    refuse_as_busy(limits);
  }
  const auto place = waiting_.insert(waiting_.end(), is_quick);
  const auto may_run = [&](bool quick) {
    return running_ < limits.max_running &&
           (quick || running_slow_ < std::max(limits.max_running - 1, 1));
  };
  const auto is_next = [&] { return place == std::ranges::find_if(waiting_, may_run); };
  try {
    while (!changed_.wait_for(lock, Call::wait_slice, is_next)) {
      // A heartbeat may wait for Python's lock.
      lock.unlock();
      call.check();
      if (call.expired() || call.elapsed() >= deadline) refuse_as_busy(limits);
      lock.lock();
    }
  } catch (...) {
    if (!lock.owns_lock()) lock.lock();
    waiting_.erase(place);
    throw;
  }
  waiting_.erase(place);
  ++running_;
  if (!is_quick) ++running_slow_;
  changed_.notify_all();
  if (idle_.empty()) return nullptr;
  auto process = std::move(idle_.back().process);
  idle_.pop_back();
  return process;
}

void Pool::leave(std::unique_ptr<Process> process, bool is_quick) {
  const std::scoped_lock lock(mutex_);
  if (process) idle_.push_back({std::move(process), std::chrono::steady_clock::now()});
  --running_;
  if (!is_quick) --running_slow_;
  changed_.notify_all();
}

void Pool::end_idle(const std::stop_token& stop) {
  std::condition_variable_any never;
  std::unique_lock lock(mutex_);
  while (!never.wait_for(lock, stop, longest_idle_ / 10, [&] { return stop.stop_requested(); })) {
    const auto oldest = std::chrono::steady_clock::now() - longest_idle_;
    std::erase_if(idle_, [&](const Idle& each) { return each.since < oldest; });
  }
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

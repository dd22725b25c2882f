#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "base/clock.h"
#include "broker/follower.h"
#include "sql/sandbox.h"
#include "watch/holes.h"
#include "watch/intake.h"
#include "watch/window.h"

namespace streammill::watch {

/// One topic's consumer and window. It knows nothing of who watches. Thread-safe, but for turn().
class Stream {
 public:
  /// Without a thread of its own, it moves only in turn() and await(). Throws for bad settings.
  Stream(Cluster cluster, std::string topic, const TopicSettings& settings,
         std::shared_ptr<Clock> clock, bool has_thread);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  Stream(Stream&&) = delete;
  Stream& operator=(Stream&&) = delete;
  ~Stream() = default;

  /// These four return at once. A stream is made paused, and resumes at the end of its topic.
  void resume();
  void pause(const std::string& reason);
  void end();
  void set_budget(const TopicSettings& settings);

  /// Waits until the last resume() has found the end of the topic, or failed to, or for `most`.
  void await(std::optional<Duration> most, Call& call);
  /// Why it has never found the end, or null.
  [[nodiscard]] std::exception_ptr failure_to_start() const;
  [[nodiscard]] bool has_started() const;

  /// Changes whenever an earlier result would give the wrong state.
  [[nodiscard]] std::uint64_t epoch() const { return epoch_; }

  /// Connects, or takes what has come. Returns whether it is consuming.
  bool turn(Call& call);

  /// Adds the window's facts to `status`, and gives the rows that they are about if asked.
  void describe(Status& status, sql::SandboxTable* table = nullptr);
  [[nodiscard]] std::shared_ptr<arrow::Schema> schema() const;

 private:
  void run(const std::stop_token& stop);
  void connect(std::uint64_t order, Call& call);
  void learn_columns();
  void consume(Call& call);
  void disconnect(Call& call);
  void fail(std::uint64_t order, const std::exception_ptr& failure);
  void keep(const arrow::RecordBatchVector& batches, const Tally& tally);
  void describe_consumer(Status& status, std::optional<TimePoint> dropped_until, TimePoint now);
  [[nodiscard]] TimePoint last_known_good(TimePoint asked) const;
  [[nodiscard]] WindowBudget budget() const { return {row_budget_, byte_budget_}; }

  const Cluster cluster_;
  const std::string topic_;
  const DecodeOptions options_;
  const std::shared_ptr<Clock> clock_;
  const bool has_thread_;
  std::atomic<std::int64_t> row_budget_;
  std::atomic<std::size_t> byte_budget_;
  std::atomic<std::uint64_t> epoch_ = 0;

  // Only turn() uses these.
  Columns columns_;
  std::optional<Follower> follower_;
  std::optional<Intake> intake_;
  std::uint64_t followed_order_ = 0;
  std::optional<TimePoint> undecoded_since_;
  bool learns_columns_;
  std::stop_token stop_;

  /// Held while rows are copied. It comes before mutex_, which is never held for long.
  mutable std::mutex window_mutex_;
  Window window_;
  std::shared_ptr<arrow::Schema> schema_;
  bool knows_columns_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  bool wanted_ = false;
  /// Counts each resume and pause.
  std::uint64_t order_ = 0;
  /// The last order that has succeeded or failed.
  std::uint64_t answered_order_ = 0;
  std::exception_ptr failure_;
  std::optional<TimePoint> started_at_;
  TimePoint connected_at_;
  /// When the broker last gave messages or a position, and when a poll last returned.
  TimePoint heard_at_;
  TimePoint polled_at_;
  std::optional<TimePoint> polling_since_;
  RateMeter meter_;
  Holes holes_;
  std::optional<std::int64_t> lag_;
  std::string warning_;

  std::jthread thread_;
};

}  // namespace streammill::watch

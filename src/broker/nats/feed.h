#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "broker/nats/consumers.h"

namespace streammill::nats {

/// A temporary consumer, on a connection of its own. It gives a topic's messages in order with
/// none left out, until it breaks. Not thread-safe.
class Feed {
 public:
  /// Both must outlive it.
  Feed(Pool& pool, const StoredTopic& topic) : session_(pool), topic_(&topic) {}
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;
  Feed(Feed&&) = delete;
  Feed& operator=(Feed&&) = delete;
  ~Feed();

  /// Begins anew at `sequence`. It stays broken if the stream has gone.
  void open(std::int64_t sequence, Call& call);

  /// Deletes the consumer if the server answers soon. Otherwise the server does, before long.
  void close() noexcept;

  [[nodiscard]] Pulls::State state() const;

  /// How many messages it had to give when it was opened.
  [[nodiscard]] std::int64_t backlog_at_start() const { return backlog_at_start_; }

  /// Only when it is filled or dry. The batch is on its way when this returns.
  void request(std::int64_t messages, std::optional<Duration> wait);

  /// Hands on what has come, waiting up to a Call::wait_slice for it.
  void receive(const std::function<void(const Pulls::Pulled&)>& take);

 private:
  void create(std::int64_t sequence, Call& call);
  void close(Duration patience) noexcept;

  Session session_;
  const StoredTopic* topic_;
  /// Of a consumer that may exist, and the process that made it.
  std::string name_;
  pid_t owner_ = 0;
  std::optional<Pulls> pulls_;
  std::int64_t delivered_ = 0;
  std::int64_t backlog_at_start_ = 0;
  /// Spent waiting since the server was last heard. The caller's own pauses do not count.
  std::chrono::steady_clock::duration silent_{};
};

}  // namespace streammill::nats

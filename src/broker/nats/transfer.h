#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "broker/nats/feed.h"
#include "broker/reader.h"

namespace streammill::nats {

/// Reads one range of a stream, whole or not at all. The server skips removed messages without a
/// word, so none is handed over until every jump before it is known to be harmless.
class Transfer {
 public:
  static constexpr std::int64_t never = std::numeric_limits<std::int64_t>::max();

  struct Bounds {
    std::int64_t from = 0;
    std::int64_t to = never;
    /// It means "from the oldest message", so those that go before it begins are not missed.
    bool from_oldest = false;
    /// From here on every sequence is the topic's and is expected, so any hole is a loss.
    std::int64_t unbroken_from = never;
  };

  /// `session` is for questions about the stream. It and `topic` must outlive the transfer.
  Transfer(Session& session, const StoredTopic& topic, Bounds bounds, const Budget& budget);

  /// Waits for progress. Unless `patient`, gives nothing after about a Call::wait_slice.
  std::optional<Delivery> poll(bool patient, Call& call);

 private:
  /// Sequences from `from` until `to` were passed over, just before the message at `index`.
  struct Jump {
    std::size_t index = 0;
    std::int64_t from = 0;
    std::int64_t to = 0;
  };

  void step(Call& call);
  void reopen(Call& call);
  void pull();
  void take(const Pulls::Pulled& pulled);
  void skip_to(std::int64_t sequence);
  void skip_holes(Call& call);
  std::int64_t oldest_now(Call& call);
  Delivery settle(Call& call);
  void check_progress(Call& call);

  Session* session_;
  const StoredTopic* topic_;
  Bounds bounds_;
  Feed feed_;
  /// The stream's end when it was last asked.
  std::int64_t known_end_;
  /// All before `settled_` is handed over, and all before `next_` received.
  std::int64_t settled_;
  std::int64_t next_;
  /// Batches start small, for reads of a few rows.
  std::int64_t batch_size_ = 1024;
  BatchBuilder batch_;
  std::size_t batched_ = 0;
  std::int64_t pending_ = 0;
  std::vector<Jump> jumps_;
  std::vector<Header> headers_;
  /// The consumer is new, and so may be one of a new stream of the same name.
  bool unverified_ = false;
  /// Pulls in a row that gave nothing, though there was something to give.
  int fruitless_ = 0;
  std::optional<Error> loss_;
};

}  // namespace streammill::nats

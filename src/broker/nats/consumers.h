#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "broker/nats/streams.h"

namespace streammill::nats {

/// The settings of a consumer that gives the topic's messages from `sequence` on.
Document consumer_config(const StoredTopic& topic, std::int64_t sequence);

/// Returns the consumer's info, or nothing if the stream has gone. Its name is in `config`.
std::optional<Document> create_consumer(Session& session, const Stream& stream,
                                        const Document& config, Call& call);

std::optional<Document> find_consumer(Session& session, const Stream& stream,
                                      const std::string& name, Call& call);

std::vector<Document> list_consumers(Session& session, const Stream& stream, Call& call);

/// It need not exist.
void delete_consumer(Session& session, const Stream& stream, const std::string& name, Call& call);

/// Asks a consumer for messages, one batch at a time. The connection must outlive it.
class Pulls {
 public:
  /// `info` is the consumer's.
  Pulls(Connection& connection, const Stream& stream, const Document& info);
  Pulls(const Pulls&) = delete;
  Pulls& operator=(const Pulls&) = delete;
  Pulls(Pulls&&) = delete;
  Pulls& operator=(Pulls&&) = delete;
  ~Pulls() { connection_->unsubscribe(inbox_.id); }

  enum class State : std::uint8_t {
    under_way,
    /// There may be more at once.
    filled,
    /// The consumer has no more for now.
    dry,
    /// The consumer has gone, or has moved to another server.
    broken,
  };
  [[nodiscard]] State state() const { return state_; }

  /// For at most `messages`. Without `wait`, only for those that are there now.
  void request(std::int64_t messages, std::optional<Duration> wait);

  struct Pulled {
    Frame message;
    Stamp stamp;
  };
  /// The next message that the connection has received.
  std::optional<Pulled> next();

 private:
  void note(const Status& status);

  Connection* connection_;
  Connection::Inbox inbox_;
  std::string subject_;
  std::int64_t most_messages_;
  std::int64_t most_bytes_;
  std::int64_t bytes_a_batch_;
  State state_ = State::filled;
  std::int64_t batches_ = 0;
  std::int64_t messages_left_ = 0;
  std::int64_t bytes_left_ = 0;
};

}  // namespace streammill::nats

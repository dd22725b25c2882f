#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/call.h"
#include "base/error.h"
#include "message/batch.h"

namespace streammill {

/// What became of one message.
enum class Fate : std::uint8_t {
  not_written,
  /// Sent but not answered: the broker may or may not have it.
  in_doubt,
  written,
};

/// Which parts of a message the topic stores. A Writer ignores the others, and the user is told.
struct Kept {
  bool keys = true;
  bool headers = true;
  /// Rather than the time of its arrival.
  bool timestamps = true;
};

/// Appends messages to one topic, keeping the order of those with the same key. It chooses their
/// partitions. Used for one write, and not thread-safe except where it says so.
class Writer {
 public:
  Writer() = default;
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  Writer(Writer&&) = delete;
  Writer& operator=(Writer&&) = delete;
  virtual ~Writer() = default;

  /// Why the topic would surely refuse this message, and the remedy. The text follows a row's
  /// name, as in "has no key, …". Thread-safe.
  [[nodiscard]] virtual std::optional<Error> objection(const MessageFields& message) const = 0;

  [[nodiscard]] virtual Kept kept() const = 0;

  /// What else the user must be told about the messages that were sent, or empty.
  [[nodiscard]] virtual std::string warning() const { return {}; }

  /// Waits only while too much is unanswered. Throws once any message has failed.
  virtual void send(MessageBatch batch, Call& call) = 0;

  /// Waits until every message is written, or throws.
  virtual void flush(Call& call) = 0;

  /// After a failure: stops sending, and gives the fate of each message that send() was handed,
  /// in order. Waits up to `patience` for answers that are on their way.
  virtual std::vector<Fate> abandon(Duration patience) = 0;
};

}  // namespace streammill

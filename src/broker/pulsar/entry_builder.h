#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"
#include "broker/pulsar/wire.h"
#include "message/batch.h"

namespace streammill::pulsar {

/// Pulsar's keys are text. Other bytes travel as base64, and are flagged so.
class Key {
 public:
  explicit Key(std::string_view bytes);

  [[nodiscard]] std::string_view text() const { return is_base64() ? encoded_ : bytes_; }
  [[nodiscard]] bool is_base64() const { return !encoded_.empty(); }

  /// What Java's client routes by, unless told otherwise: String.hashCode() without its sign.
  [[nodiscard]] std::uint32_t hash() const;

 private:
  std::string_view bytes_;
  std::string encoded_;
};

/// Gathers messages into batch entries.
class EntryBuilder {
 public:
  /// The most that an entry of only this message takes.
  static std::size_t most_bytes(const MessageFields& message);

  void add(const Message& message, const std::optional<Key>& key);

  /// What was added since the last call, as a `send` carries it.
  std::string finish(std::string_view producer, TimePoint now);

  [[nodiscard]] std::size_t size() const { return payload_.size(); }
  /// That of the first message that is waiting.
  [[nodiscard]] std::int64_t sequence() const { return first_sequence_; }

 private:
  std::string payload_;
  /// The entry's own metadata, so far.
  Fields metadata_;
  Fields scratch_;
  std::int64_t first_sequence_ = 0;
  std::int64_t next_sequence_ = 0;
};

}  // namespace streammill::pulsar

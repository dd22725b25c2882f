#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>

#include "base/bytes.h"
#include "message/batch.h"

namespace streammill {

constexpr std::int64_t unlimited = std::numeric_limits<std::int64_t>::max();

/// A batch being filled to the size that one decoding task takes.
struct Page {
  static constexpr std::size_t target_bytes = 2 * mebibyte;
  static constexpr std::size_t usual_messages = 1024;

  void add(const Message& message) {
    if (batch.messages.capacity() == 0) [[unlikely]]
      batch.messages.reserve(usual_messages);
    batch.messages.push_back(message);
    bytes += message.size() + sizeof message;
  }
  [[nodiscard]] bool full() const { return bytes >= target_bytes; }

  MessageBatch batch;
  std::size_t bytes = 0;
};

/// Gives a read's messages in the order of its rows, a page at a time.
class Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  Source(Source&&) = delete;
  Source& operator=(Source&&) = delete;
  virtual ~Source() = default;

  /// An empty batch is the end.
  virtual MessageBatch next() = 0;

  /// After next() has thrown: from now on it gives what had arrived, and asks for no more.
  virtual void give_up() = 0;

  /// What the user must be told about the choice of messages, or empty.
  [[nodiscard]] virtual std::string warning() const { return ""; }
};

}  // namespace streammill

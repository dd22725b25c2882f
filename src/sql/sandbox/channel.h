#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <nlohmann/json.hpp>
#include <span>

#include "base/descriptor.h"
#include "sql/condition.h"
#include "sql/sandbox/ipc.h"

/// What a sandbox and its child say to each other. A head's "is" names its kind:
///
///     parent                          child
///                                     ready
///     inspect {text}                  statement {references}
///     table {…} for each, run {text}  plan {table, condition}
///                                     next {table, pass, columns}, which the parent answers
///     rows                            answer {truncated, warnings}
///
/// In place of any of its own, the child may send refused {message, character} or "too large".
namespace streammill::sql {

struct Frame {
  nlohmann::json head;
  /// Null if there is none.
  Buffer body;
  Descriptor file;

  [[nodiscard]] bool is(const char* kind) const { return head.at("is") == kind; }
};

/// The other end has gone.
struct ChannelClosed : std::exception {};

class Channel {
 public:
  /// Runs about once a Call::wait_slice while the other end is awaited, and may throw.
  using Waiting = std::function<void()>;

  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  /// The other end gets a copy of the descriptor `file`, unless that is negative.
  void send(const nlohmann::json& head, const Buffer& body = nullptr, int file = -1,
            const Waiting& waiting = {});
  /// Throws internal for a frame of more than `most_bytes`.
  Frame receive(std::size_t most_bytes = SIZE_MAX, const Waiting& waiting = {});

  /// The other end is there, and has said nothing.
  [[nodiscard]] bool is_quiet() const;

 private:
  void write(std::span<const std::byte> bytes, int file, const Waiting& waiting);
  void read(std::span<std::byte> bytes, Descriptor& file, const Waiting& waiting);
  void await(short event, const Waiting& waiting) const;

  Descriptor socket_;
};

nlohmann::json condition_to_json(const Condition& condition);
Condition condition_from_json(const nlohmann::json& tree);

}  // namespace streammill::sql

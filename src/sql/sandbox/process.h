#pragma once

#include <sys/types.h>

#include <cstddef>
#include <optional>

#include "base/error.h"
#include "sql/sandbox/channel.h"

namespace streammill::sql {

/// A sandbox's child, as its parent has it. It gets none of our environment, and is killed with
/// this.
class Process {
 public:
  explicit Process(std::size_t memory_bytes);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  Process(Process&&) = delete;
  Process& operator=(Process&&) = delete;
  ~Process();

  Channel& channel() { return channel_; }

  /// Once the channel has closed: the error for the query that it was running.
  Error cause_of_death();

 private:
  /// Gives its status, as waitpid() does.
  int end();

  std::size_t memory_bytes_;
  Channel channel_{Descriptor()};
  std::optional<pid_t> id_;
};

}  // namespace streammill::sql

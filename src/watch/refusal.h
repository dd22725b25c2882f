#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/error.h"
#include "watch/status.h"

namespace streammill::watch {

/// A slot in use.
struct Holder {
  StreamId id;
  std::string started_by;
  State state = State::running;
  bool pinned = false;
};

/// No stream was started, for want of a slot. what() names no topic, so it is safe to show to
/// anyone. Its code is limit_exceeded.
class NoSlot : public Error {
 public:
  enum class Limit : std::uint8_t { install, person };

  NoSlot(Limit limit, int allowed, std::vector<Holder> holders);

  [[nodiscard]] Limit limit() const { return limit_; }
  [[nodiscard]] int allowed() const { return allowed_; }
  /// Those that count against the limit.
  [[nodiscard]] const std::vector<Holder>& holders() const { return *holders_; }
  /// As what(), with the names of the topics that the reader may see.
  [[nodiscard]] std::string message(const std::function<bool(const StreamId&)>& may_see) const;

 private:
  Limit limit_;
  int allowed_;
  std::shared_ptr<const std::vector<Holder>> holders_;
};

}  // namespace streammill::watch

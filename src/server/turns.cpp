#include "server/turns.h"

#include "base/text.h"
#include "server/refusal.h"

namespace streammill::server {

Turns::Turn::Turn(Turns& turns, std::int64_t person) : turns_(&turns), person_(person) {
  const Limits& limits = turns.limits_;
  const auto has_too_many = [&] { return turns.holders_.count(person) >= limits.for_a_person; };
  const auto is_free = [&] { return turns.holders_.size() < limits.in_all && !has_too_many(); };
  std::unique_lock lock(turns.mutex_);
  if (!is_free() && turns.waiting_ < limits.waiting) {
    ++turns.waiting_;
    turns.freed_.wait_for(lock, limits.patience, is_free);
    --turns.waiting_;
    waited_ = true;
  }
  if (!is_free()) {
    throw Refusal(
        Status::too_many_requests, "too_many_queries",
        fmt("{} as many queries under way as are allowed ({}). Try again when one has ended.",
            has_too_many() ? "you have" : "the server has",
            has_too_many() ? limits.for_a_person : limits.in_all),
        {{"retry_after", 1}});
  }
  turns.holders_.insert(person);
}

Turns::Turn::~Turn() {
  const std::scoped_lock lock(turns_->mutex_);
  turns_->holders_.erase(turns_->holders_.find(person_));
  turns_->freed_.notify_all();
}

std::size_t Turns::taken() {
  const std::scoped_lock lock(mutex_);
  return holders_.size();
}

std::size_t Turns::waiting() {
  const std::scoped_lock lock(mutex_);
  return waiting_;
}

}  // namespace streammill::server

#pragma once

#include <unistd.h>

#include <atomic>
#include <memory>

namespace streammill {

/// A default-constructed T that each process has for itself. After a fork the parent's T is
/// abandoned untouched, since its threads are gone and its locks may be held.
template <class T>
class ProcessLocal {
 public:
  ProcessLocal() = default;
  ProcessLocal(const ProcessLocal&) = delete;
  ProcessLocal& operator=(const ProcessLocal&) = delete;
  ProcessLocal(ProcessLocal&&) = delete;
  ProcessLocal& operator=(ProcessLocal&&) = delete;

  ~ProcessLocal() {
    if (Owned* owned = current_; is_ours(owned)) std::default_delete<Owned>()(owned);
  }

  /// Thread-safe.
  T& get() {
    Owned* owned = current_;
    while (!is_ours(owned)) {
      auto fresh = std::make_unique<Owned>();
      if (current_.compare_exchange_strong(owned, fresh.get())) return fresh.release()->value;
    }
    return owned->value;
  }

 private:
  struct Owned {
    pid_t process = getpid();
    T value;
  };

  static bool is_ours(const Owned* owned) { return owned != nullptr && owned->process == getpid(); }

  std::atomic<Owned*> current_ = nullptr;
};

}  // namespace streammill

#pragma once

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/clock.h"
#include "watch/hub.h"

namespace streammill::watch {

/// Lets those who ask the same thing within a tick share one answer, or one error. Thread-safe.
class Executions {
 public:
  using Execute = std::function<std::shared_ptr<const Answer>()>;

  struct Key {
    std::string profile;
    std::string sql;
    std::vector<std::string> topics;
    /// Differs once any of the streams has changed state.
    std::vector<std::uint64_t> epochs;
    std::optional<std::int64_t> max_rows;

    auto operator<=>(const Key&) const = default;
  };

  explicit Executions(std::shared_ptr<Clock> clock) : clock_(std::move(clock)) {}

  /// Runs `execute` on this thread, unless it is running on another or has just run. One that
  /// was stopped at a limit rests for twice as long as it took, and gives its error meanwhile.
  std::shared_ptr<const Answer> share(const Key& key, const Execute& execute, Call& call);

  /// Lets go of the answers that are too old to share.
  void tidy();

 private:
  struct Execution {
    TimePoint at;
    /// It is shared until then, once it is done.
    TimePoint until;
    bool done = false;
    /// With neither, its caller gave up, and one who waited must take over.
    std::shared_ptr<const Answer> answer;
    std::exception_ptr failure;
    std::condition_variable finished;

    [[nodiscard]] bool serves(TimePoint now) const;
  };

  std::shared_ptr<const Answer> lead(Execution& execution, const Execute& execute);

  std::shared_ptr<Clock> clock_;
  std::mutex mutex_;
  std::map<Key, std::shared_ptr<Execution>> executions_;
};

}  // namespace streammill::watch

#pragma once

#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "sql/sandbox.h"
#include "sql/sandbox/process.h"

namespace streammill::sql {

/// A sandbox's children, and the queue for them. Thread-safe.
class Pool {
 public:
  /// A child that has had no query for `longest_idle` is ended, which frees its memory.
  explicit Pool(Duration longest_idle = std::chrono::minutes(5));

  /// The use of one child for one request. It is killed afterwards, unless it has said its last
  /// word.
  class Turn {
   public:
    /// Waits behind those who came first. One turn is kept for what is known to be quick, so that
    /// a few queries that never end cannot stall every dashboard.
    Turn(Pool& pool, const SandboxLimits& limits, bool is_quick, Call& call);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    Turn(Turn&&) = delete;
    Turn& operator=(Turn&&) = delete;
    ~Turn();

    /// These throw when the time is up, the child dies, or it refuses the query.
    void send(const nlohmann::json& head, const Buffer& body = nullptr, int file = -1);
    Frame receive(const std::string& text);

   private:
    void start();
    void check_time();

    Pool* pool_;
    const SandboxLimits* limits_;
    Call* call_;
    std::unique_ptr<Process> process_;
    Duration deadline_{};
    bool is_quick_;
    bool started_ = false;
    bool finished_ = false;
  };

 private:
  struct Idle {
    std::unique_ptr<Process> process;
    std::chrono::steady_clock::time_point since;
  };

  /// Gives an idle child, or null if a new one is needed.
  std::unique_ptr<Process> enter(const SandboxLimits& limits, bool is_quick, Call& call);
  void leave(std::unique_ptr<Process> process, bool is_quick);
  void end_idle(const std::stop_token& stop);

  Duration longest_idle_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Idle> idle_;
  /// Whether each is quick.
  std::list<bool> waiting_;
  int running_ = 0;
  int running_slow_ = 0;
  std::jthread keeper_;
};

/// Of a character of `text`, counting from 0.
Place place_in(const std::string& text, std::size_t character);

}  // namespace streammill::sql

#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/text.h"
#include "support/manual_clock.h"
#include "support/matchers.h"
#include "watch/hub.h"

namespace streammill::watch {

using namespace std::chrono_literals;

/// Topics in memory, with the faults and the timing that no real broker gives on demand.
struct Topics {
  struct Record {
    std::string value;
    TimePoint at;
  };
  struct Partition {
    std::vector<Record> records;
    /// Retention has removed those before it.
    std::int64_t first = 0;
  };

  std::recursive_mutex mutex;
  std::map<std::string, std::vector<Partition>> logs;
  bool down = false;
  /// From each partition.
  std::int64_t most_a_poll = INT32_MAX;
  std::function<void()> during_poll;
  std::atomic<int> followers = 0;
  /// The last that was opened.
  std::weak_ptr<Broker> broker;
};

std::shared_ptr<Broker> broker_of(Topics& topics);

/// A stepped hub with the real sandbox. The profile "prod" has topics "orders" and "a" to "f".
class WatchTest : public testing::Test {
 protected:
  static constexpr auto count_all = "select count(*) from orders";

  WatchTest();
  void open(const Limits& limits, bool stepped = true);

  void send(const std::string& value, int count = 1, const std::string& topic = "orders",
            std::size_t partition = 0);
  void step() { hub->step(call); }
  /// Sends, consumes, and moves past the tick.
  void feed(const std::vector<std::string>& values);
  /// A watched stream gets `rate` messages each second for that long.
  void flow(int rate, std::chrono::seconds span, const std::string& value = R"({"n":1})");
  /// Time passes while somebody checks in on "orders".
  void watch_for(Duration span);
  /// Time passes with nobody watching.
  void leave_for(Duration span);

  [[nodiscard]] Request request(const std::string& sql, const std::string& viewer = "ana") const;
  std::shared_ptr<const Answer> poll(const std::string& sql = count_all,
                                     const std::string& viewer = "ana");
  std::shared_ptr<const Answer> start(const std::string& topic = "orders",
                                      const std::string& person = "ana");
  /// Cells with "," between them, and rows with "; ".
  std::string rows(const std::string& sql);
  double number(const std::string& sql) { return std::stod(rows(sql)); }
  Status status(const std::string& topic = "orders") { return hub->status({"prod", topic}); }

  Topics topics;
  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>();
  TopicSettings settings;
  Call call;
  std::unique_ptr<Hub> hub;
};

}  // namespace streammill::watch

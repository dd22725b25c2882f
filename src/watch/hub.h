#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/call.h"
#include "base/clock.h"
#include "sql/sandbox.h"
#include "watch/analysis.h"
#include "watch/refusal.h"
#include "watch/settings.h"
#include "watch/status.h"

namespace streammill::watch {

/// One poll of one query. The Hub knows no accounts: the caller decides access, every time.
struct Request {
  std::string profile;
  std::string sql;
  /// Who is checking in.
  std::string viewer;
  /// All that the query may name. No error or suggestion mentions any other topic. A change of
  /// budget applies at once, and any other change when the stream next starts.
  std::map<std::string, TopicSettings> topics;
  /// The deliberate act: takes slots for the query's cold topics, all or none, and confirms the
  /// others. Without it a poll only watches, and resumes what is paused.
  bool start = false;
  /// In place of the sandbox's limit.
  std::optional<std::int64_t> max_rows;
};

/// One execution, which all who ask the same within a tick share. Thread-safe.
class Answer {
 public:
  /// Null if one of the topics is cold. It has no columns if the query needs some that a topic
  /// has had no message to show.
  std::shared_ptr<arrow::Table> rows;
  /// There were more than `max_rows`.
  bool truncated = false;
  /// About values that SQL could not take exactly.
  std::vector<std::string> warnings;
  /// One for each topic of the query, as its window was when the query read it.
  std::vector<Status> streams;
  TimePoint at;

  /// What `render` gave the first viewer, so that they share that work too.
  const std::string& rendered(const std::function<std::string(const Answer&)>& render) const;

 private:
  mutable std::mutex rendering_;
  mutable std::optional<std::string> rendered_;
};

struct HubOptions {
  /// Opens a profile by its name, without connecting. Called again after forget() or long disuse.
  std::function<Cluster(const std::string& profile)> open;
  Limits limits;
  /// For each profile's queries.
  sql::SandboxLimits sandbox;
  std::shared_ptr<Clock> clock = Clock::system();
  /// No threads: nothing is consumed, paused or dropped between calls of step().
  bool stepped = false;
};

/// Every stream of one process, with its slots, and the queries over them. Thread-safe.
class Hub {
 public:
  explicit Hub(HubOptions options);
  Hub(const Hub&) = delete;
  Hub& operator=(const Hub&) = delete;
  Hub(Hub&&) = delete;
  Hub& operator=(Hub&&) = delete;
  ~Hub();

  /// Checks in on the query's topics and answers it. A start returns once they are positioned, so
  /// that every later message is seen; one that throws holds no new slot.
  /// Throws NoSlot, and what the sandbox throws for a query that is refused, wrong or killed.
  std::shared_ptr<const Answer> poll(const Request& request, Call& call);

  /// Counts `viewer` as watching these for as long as the result lives, so that none pauses while
  /// the viewer waits for queries on the others.
  [[nodiscard]] std::shared_ptr<void> attend(const std::vector<StreamId>& ids,
                                             const std::string& viewer);

  /// The topics that the query names, checked as poll() does. It starts and checks in on nothing.
  std::vector<std::string> topics_of(const Request& request, Call& call);

  /// As a poll's start, without a query.
  Status start(const StreamId& id, const TopicSettings& settings, const std::string& person,
               Call& call);
  /// Somebody still wants it: the time limit begins again. False if it is cold.
  bool confirm(const StreamId& id, const std::string& person);
  /// Consumes with nobody watching and no time limit. It takes a slot, but none of the person's.
  /// It does not wait for the broker: a failure shows as an outage, and is tried again.
  void pin(const StreamId& id, const TopicSettings& settings, const std::string& person);
  void unpin(const StreamId& id);
  /// Makes it cold, even if it is pinned. False if it was cold already.
  bool stop(const StreamId& id);
  /// For a profile that has changed or gone: stops its streams, and closes its connections.
  void forget(const std::string& profile);

  /// Takes no slot.
  Analysis analyse(const StreamId& id, const TopicSettings& settings, Call& call);
  /// The window's, or while it is cold, those that the settings fix. For a schema browser.
  std::shared_ptr<arrow::Schema> columns(const StreamId& id, const TopicSettings& settings);

  Status status(const StreamId& id);
  /// All that hold a slot, unfiltered.
  std::vector<Status> streams();
  /// Throws the NoSlot that starting these would, and changes nothing.
  void check_slots(const std::vector<StreamId>& ids, const std::string& person);

  [[nodiscard]] Limits limits() const;
  /// Streams that are over a lowered limit carry on.
  void set_limits(const Limits& limits);

  struct Counters {
    std::int64_t polls = 0;
    std::int64_t executions = 0;
  };
  [[nodiscard]] Counters counters() const;

  /// For a stepped hub: one turn of every stream.
  void step(Call& call);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace streammill::watch

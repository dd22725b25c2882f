#pragma once

#include <arrow/type_fwd.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/call.h"
#include "base/error.h"
#include "sql/condition.h"
#include "sql/input.h"
#include "sql/segment.h"

namespace streammill::sql {

/// A place in the user's SQL, in characters, each counted from 1.
struct Place {
  std::size_t character = 1;
  std::size_t line = 1;
  std::size_t column = 1;
};

/// An invalid_query whose place is known. The message ends with it too.
class PlacedError : public Error {
 public:
  PlacedError(const std::string& message, Place place);

  [[nodiscard]] const Place& place() const { return place_; }

 private:
  Place place_;
};

/// One SELECT that reads nothing but tables.
struct Statement {
  struct Reference {
    /// The table's own name: as granted, or else the parts with dots between.
    std::string name;
    /// As written.
    std::vector<std::string> parts;
    Place place;
  };

  std::string text;
  /// The same, with quotes around `default` where it is a namespace.
  std::string runnable;
  /// Each way in which it names a table. What a WITH clause defines is not among them.
  std::vector<Reference> references;

  /// The references' names, sorted, each once.
  [[nodiscard]] std::vector<std::string> tables() const;
};

/// What a name stands for during one query.
struct SandboxTable {
  /// One of Statement::tables().
  std::string name;
  /// Its schema is always needed. With `open_columns`, the rows are read in this process, on the
  /// caller's thread, as the query asks for them.
  Input input;
  /// Otherwise these are the rows, all from one store. At every depth, fields are matched by
  /// name: one that a segment lacks is null, and one of another type is cast.
  std::vector<SegmentPointer> segments;
  /// Called before the first `open_columns`. Rows that do not meet the condition can be left out.
  std::function<void(const Condition&)> plan;
};

struct Answer {
  std::shared_ptr<arrow::Table> rows;
  /// There were more than max_rows, and these are the first. Every surface must say so.
  bool truncated = false;
  std::vector<std::string> warnings;
};

struct SandboxLimits {
  /// For each query, beside the segments.
  std::size_t memory_bytes = std::size_t{1} << 30U;
  /// For running, and again for waiting for a turn.
  Duration timeout{30'000};
  std::int64_t max_rows = 10'000;
  std::size_t max_result_bytes = std::size_t{64} << 20U;
  std::size_t max_sql_bytes = std::size_t{64} << 10U;
  /// Queries that run at once, and those that may wait for them.
  int max_running = 4;
  int max_waiting = 64;
};

/// Runs other people's SQL in child processes, which start on first use and are kept. Each runs
/// one query at a time, so killing one harms no other. Thread-safe, and cheap until it is used.
///
/// Calls throw invalid_query (a PlacedError where the place is known), timeout, or limit_exceeded
/// for memory, the result's size and too many queries.
class Sandbox {
 public:
  /// From here on, this process leaves no memory in a core dump.
  explicit Sandbox(SandboxLimits limits = {});
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  Sandbox(Sandbox&&) = delete;
  Sandbox& operator=(Sandbox&&) = delete;
  ~Sandbox();

  /// Refuses all but one SELECT on `granted` tables. A table that exists but is not granted gets
  /// the same error as one that does not exist. Parses are remembered, so call it on every poll.
  Statement inspect(const std::string& text, std::span<const std::string> granted, Call& call);
  /// The same for someone who may read any table.
  Statement inspect(const std::string& text, Call& call);

  /// The query sees only those of `tables` that it names. `max_rows` replaces the limits'.
  Answer run(const Statement& statement, std::span<const SandboxTable> tables, Call& call,
             std::optional<std::int64_t> max_rows = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace streammill::sql

#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "base/call.h"
#include "base/error.h"
#include "broker/broker.h"
#include "codec/decode_options.h"
#include "read/progress.h"
#include "read/selection.h"

namespace streammill {

/// A consumer group to read as.
struct GroupOptions {
  std::string id;
  /// Go on from the earliest message, with a warning, where retention has passed the group.
  bool skip_gaps = false;

  /// `on_gap` is "fail" or "skip". Nothing without an id.
  static std::optional<GroupOptions> parse(const std::optional<std::string>& id,
                                           std::string_view on_gap);
};

/// What would move a group past the rows of one read.
struct GroupCommit {
  std::string topic;
  std::string group;
  Positions before;
  Positions after;
  /// After the first message that the read used, in the partitions where it used any.
  Positions after_first;
};

struct ReadOptions {
  Selection selection;
  DecodeOptions decode;
  std::optional<GroupOptions> group;
  /// Defaults to MemoryBudget::default_limit().
  std::optional<std::size_t> max_memory_bytes;
  ProgressCallback on_progress;

  [[nodiscard]] Budget new_budget() const;
};

struct ReadResult {
  std::shared_ptr<arrow::Table> table;
  /// What the user must be told about these rows, or empty.
  std::string warning;
  /// With a group. Nothing is committed until this is given to commit().
  std::optional<GroupCommit> commit;
};

/// A read that began but could not reach its end.
class IncompleteRead : public Error {
 public:
  IncompleteRead(const std::string& message, std::shared_ptr<arrow::Table> partial)
      : Error(ErrorCode::incomplete_read, message), partial_(std::move(partial)) {}

  /// The rows that had arrived, which may be none.
  [[nodiscard]] const std::shared_ptr<arrow::Table>& partial() const { return partial_; }

 private:
  std::shared_ptr<arrow::Table> partial_;
};

/// Every selected message as one row, or an Error: never a short table.
ReadResult read(Broker& broker, const ReadOptions& options, Call& call);

/// Throws group_in_use, and commits nothing, if someone else has used the group since the read.
void commit(Broker& broker, const GroupCommit& commit, Call& call);

}  // namespace streammill

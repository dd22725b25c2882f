#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "land/checkpoint.h"
#include "land/destination.h"
#include "land/meter.h"
#include "land/rejects.h"
#include "land/stage.h"

namespace streammill::land {

/// A pipeline's tables, each with its own checkpoint, and its rejects. Not thread-safe.
class Outputs {
 public:
  /// What to read next.
  struct Plan {
    /// Empty if no table has one.
    Checkpoint from;
    /// Set while some tables catch up with the others.
    std::optional<Bookmark> to;
  };

  /// The rejects go to `real`, and the rows to `lake`, which differs in a rebuild. `spec` and
  /// `meter` must outlive it.
  Outputs(const lake::Lake& lake, const lake::Lake& real, const PipelineSpec& spec, Meter& meter);

  /// Loads the tables, and chooses those that the coming batches are for.
  Plan plan(Call& call);
  /// Where the first of those batches really begins.
  void begin_at(const Bookmark& bookmark);

  /// Commits the rejects, then each chosen table. Throws commit_conflict if a table is no longer
  /// where the batch starts. After any other Error, the batch can be tried again unless
  /// is_uneven().
  void land(const Batch& batch, Call& call);
  /// Whether only some of the tables have the last batch, which takes a new plan.
  [[nodiscard]] bool is_uneven() const { return is_uneven_; }

  /// After the last batch that landed.
  [[nodiscard]] const Checkpoint& reached() const { return reached_; }
  /// Whether every chosen table's checkpoint is `bookmark`, or would be if it could be made.
  [[nodiscard]] bool are_at(const Bookmark& bookmark) const;
  /// Null if there is none yet.
  [[nodiscard]] const lake::Metadata* first_table();

  /// One bounded step for each table that needs one. Returns whether any did.
  bool maintain(Call& call);
  void finish_maintenance(Call& call);
  void refresh(Call& call);

 private:
  struct Output {
    Destination destination;
    /// This worker's share of the table's checkpoint, as the next commit must find it.
    Checkpoint start;
    bool is_chosen = false;
  };

  [[nodiscard]] Checkpoint stored(const Output& output) const;
  [[nodiscard]] Changes decode(const Batch& batch, Watermarks& watermarks, Call& call);
  [[nodiscard]] std::vector<Changes> for_each_table(Changes& decoded) const;
  void check_reject_share(const Batch& batch, const Rejections& rejections) const;
  void create_tables(std::span<const Changes> changes, Call& call);
  void commit(Output& output, Destination::Written& written, Checkpoint end, Call& call);
  void tell(const Batch& batch, const Rejections& rejections);

  const PipelineSpec* spec_;
  Meter* meter_;
  std::shared_ptr<Clock> clock_;
  std::deque<Output> outputs_;
  Rejects rejects_;
  Checkpoint reached_;
  /// A batch has landed since plan(), if only in memory for want of a table.
  bool has_landed_ = false;
  bool is_uneven_ = false;
};

}  // namespace streammill::land

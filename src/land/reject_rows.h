#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "broker/follower.h"
#include "lake/schema.h"

/// The rows of a table of rejects, which are a stored format.
namespace streammill::land {

/// A message that could not land. Its bytes belong to a MessageBatch.
struct Reject {
  Message message;
  std::string reason;
  TimePoint time;
  /// Its topic, and where its partition was at the end of its batch.
  Bookmark passed;
};

lake::Schema rejects_schema(const Naming& naming);

/// In the columns of `schema`.
std::shared_ptr<arrow::Table> to_rows(std::span<const Reject> rejects, const Naming& naming,
                                      const lake::Schema& schema);

/// The rejects of some rows, and what they refer to.
class ReadRejects {
 public:
  /// Throws unsupported_table if the rows are not those of rejects.
  explicit ReadRejects(const arrow::RecordBatch& rows);

  [[nodiscard]] const std::vector<Reject>& all() const { return rejects_; }
  /// Of the broker that they came from. It refers to this object.
  [[nodiscard]] Naming naming() const;

 private:
  MessageBatch held_;
  std::vector<Reject> rejects_;
  bool text_offsets_ = false;
  std::string partition_prefix_;
  std::size_t partition_digits_ = 0;
};

}  // namespace streammill::land

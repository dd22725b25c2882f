#pragma once

#include <arrow/type_fwd.h>

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>

#include "message/position.h"

namespace streammill::land {

/// When a change was made, as its metadata columns tell.
struct Stamp {
  std::optional<PartitionId> partition;
  /// In the database's log.
  std::optional<std::int64_t> position;
  /// The broker's.
  std::optional<std::int64_t> time_us;
};

/// The order of changes from different partitions: by position, and failing that by time. Times
/// more than a minute apart overrule the positions, which start again in a restored database.
/// Equal if nothing tells.
std::strong_ordering order_across_partitions(const Stamp& left, const Stamp& right);

/// The stamps of some rows, with nothing for a column that they lack.
class Stamps {
 public:
  explicit Stamps(const arrow::RecordBatch& rows);

  /// Those of `columns` that a stamp is made of.
  static arrow::FieldVector fields_in(const arrow::Schema& columns);

  Stamp operator[](std::int64_t row) const;

 private:
  std::shared_ptr<arrow::Array> partitions_;
  std::shared_ptr<arrow::Array> positions_;
  std::shared_ptr<arrow::Array> times_;
};

}  // namespace streammill::land

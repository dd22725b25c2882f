#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>

namespace streammill::sql {

/// SQL holds instants and durations as microseconds, so it cannot take every one exactly.
struct FittedTimes {
  explicit FittedTimes(const std::shared_ptr<arrow::ArrayData>& column);

  /// For the user, or empty if all were exact.
  [[nodiscard]] std::string warning(const std::string& name) const;

  /// With the farthest time that SQL has in place of any beyond, at every depth.
  std::shared_ptr<arrow::ArrayData> values;
  bool too_fine = false;
  bool too_far = false;

 private:
  std::shared_ptr<arrow::ArrayData> fit(const std::shared_ptr<arrow::ArrayData>& data);
};

}  // namespace streammill::sql

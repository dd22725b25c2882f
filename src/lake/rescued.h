#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "lake/fit.h"

namespace streammill::lake {

/// One batch's `_sm_rescued`: for each row that has misfits, a JSON object of them by their paths.
class RescuedValues {
 public:
  void add(const Misfit& misfit);

  /// How many have any.
  [[nodiscard]] std::int64_t rows() const { return std::ssize(members_); }

  [[nodiscard]] std::shared_ptr<arrow::ArrayData> column(std::int64_t length) const;

 private:
  std::map<std::int64_t, std::string> members_;
};

}  // namespace streammill::lake

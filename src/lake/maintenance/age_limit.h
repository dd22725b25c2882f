#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>

#include "lake/manifest.h"

namespace streammill::lake {

/// Which rows are too old at one moment. A row without a time never is.
class AgeLimit {
 public:
  /// Nothing unless the table has property::max_age_ms, and a timestamp or date column for it.
  static std::optional<AgeLimit> of(const Metadata& table, TimePoint now);

  /// How long past the limit a row may stay, so that a file is rewritten only now and then.
  [[nodiscard]] Duration slack() const { return slack_; }

  /// These go by the file's statistics, and are false if it has none.
  [[nodiscard]] bool takes_all(const DataFile& file) const;
  [[nodiscard]] bool takes_some(const DataFile& file, Duration margin = {}) const;

  /// `rows` have the table's columns.
  [[nodiscard]] std::shared_ptr<arrow::RecordBatch> young_rows(
      const std::shared_ptr<arrow::RecordBatch>& rows) const;

 private:
  AgeLimit() = default;

  [[nodiscard]] bool is_past(std::int64_t value, Duration margin = {}) const;
  [[nodiscard]] bool is_past(const std::optional<std::string>& bound, Duration margin = {}) const;

  FieldId field_ = 0;
  int column_ = 0;
  bool is_date_ = false;
  TimePoint cutoff_;
  Duration slack_{};
};

}  // namespace streammill::lake

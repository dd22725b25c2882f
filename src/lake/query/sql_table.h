#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lake/scan.h"
#include "lake/versions.h"
#include "sql/condition.h"
#include "sql/input.h"

namespace streammill::lake {

/// A version of a table as SQL has it: JSON text is plain text, as in a query on a topic, and names
/// differ in more than letter case. A pass decodes only the columns that it uses.
class SqlTable {
 public:
  /// With `numbers_rows` it has a last column of this name, of a task's index and a position in its
  /// file, which takes the low bits.
  static constexpr std::string_view row_column = "_sm_ row";
  static constexpr unsigned position_bits = 40;

  /// `table` and `call` must outlive it.
  SqlTable(Table& table, Version version, bool numbers_rows, Call& call);

  /// This must outlive the input, and stay where it is.
  sql::Input input();

  /// Before the first pass.
  void plan(const sql::Condition& condition);
  [[nodiscard]] const std::vector<FileTask>& tasks() const { return tasks_; }

 private:
  class Pass;

  Table* table_;
  Version version_;
  Call* call_;
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<FileTask> tasks_;
};

}  // namespace streammill::lake

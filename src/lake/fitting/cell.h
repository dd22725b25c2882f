#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string>

#include "codec/record/value.h"
#include "lake/fitting/columns.h"

namespace streammill::lake::fitting {

/// One value of a plain column, or a part of one. A view, whose parts last only as long as it does.
struct Cell {
  Cell(record::Value given, const arrow::DataType* given_type);

  record::Value value;
  /// Null for what was JSON text.
  const arrow::DataType* type;

  [[nodiscard]] bool is_null() const { return value.kind == record::Value::Kind::null; }
  [[nodiscard]] bool is_number() const;
  /// Its null members stand for keys that it lacks, which those of a map or of JSON text do not.
  [[nodiscard]] bool is_struct() const;
  [[nodiscard]] Cell item(std::int64_t index) const;
  [[nodiscard]] Cell key(std::int64_t index) const;

  /// As a column of JSON text holds it, with NaN and Infinity by name.
  void append_json(Bytes& out) const;
  /// JSON that any parser takes, in which those names are strings.
  [[nodiscard]] std::string strict_json() const;
};

class CellReader {
 public:
  explicit CellReader(Column column);

  [[nodiscard]] Cell at(std::int64_t row) const;

 private:
  Column column_;
  std::unique_ptr<record::Cells> cells_;
};

}  // namespace streammill::lake::fitting

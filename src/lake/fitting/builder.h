#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "codec/builders.h"
#include "lake/fit.h"
#include "lake/fitting/cell.h"
#include "lake/fitting/members.h"

namespace streammill::lake::fitting {

/// A way into a row, by the data's names. It is spelled only for a misfit.
struct Path {
  const Path* parent = nullptr;
  std::string_view name;

  [[nodiscard]] std::string text() const;
};

/// `column` is null if the table has none for the value.
Misfit misfit_of(const Cell& cell, std::int64_t row, const Path& path, const arrow::Field* column);

/// A struct's member as Parquet wants it: a required one has no nulls, even where its struct does.
ArrayData as_member(ArrayData values, const arrow::Field& field);

/// Makes a table's column value by value, which is the slow way that takes anything.
class ColumnBuilder {
 public:
  ColumnBuilder(FieldPointer field, FitOptions options);

  /// Adds one row, with null for whatever it adds to `misfits`.
  void put(const Cell& cell, const Path& path, std::vector<Misfit>& misfits);
  ArrayData finish();

 private:
  struct Findings {
    /// Null within a list or a map, whose parts are not reported one by one.
    const Path* path = nullptr;
    std::vector<Misfit>* misfits = nullptr;
    bool lacks_column = false;
    bool is_hollow = true;
  };

  /// These give false if the value does not fit. Only add() then takes back its parts.
  bool add(const Cell& cell, Findings& found);
  bool add_members(const Cell& cell, Findings& found);
  bool add_member(std::string_view name, const Cell& member, Findings& found);
  bool add_items(const Cell& cell, Findings& found);
  bool add_entries(const Cell& cell, Findings& found);
  bool add_part(const Cell& part, Findings& found);

  void add_null();
  void end_value(bool is_valid);
  void truncate(std::size_t size);
  [[nodiscard]] std::size_t length() const { return valid_.size(); }

  FieldPointer field_;
  FitOptions options_;
  Members members_;
  /// Of a value in `values_`, or 0 if they differ in it or are nested.
  std::size_t width_;
  bool has_offsets_;
  /// A byte for each value.
  Bytes valid_ = Bytes::unlimited();
  Bytes values_ = Bytes::unlimited();
  Bytes offsets_ = Bytes::unlimited();
  std::vector<ColumnBuilder> children_;
};

}  // namespace streammill::lake::fitting

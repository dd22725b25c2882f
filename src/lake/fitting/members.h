#pragma once

#include <arrow/type_fwd.h>

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>

#include "lake/metadata.h"
#include "schema/join.h"

/// How the names in data meet those in a table. A name fills one field, and is matched exactly, so
/// that `id` and `ID` never share a column, whichever batches they come in.
namespace streammill::lake::fitting {

/// What the data calls a table's field. The result points into the field.
std::string_view source_name(const arrow::Field& field);
FieldPointer with_source_name(const FieldPointer& field, const std::string& name);

/// Finds the members of a table's struct. `fields` must outlive it.
class Members {
 public:
  explicit Members(const arrow::FieldVector& fields);

  [[nodiscard]] std::optional<std::size_t> find(std::string_view name) const;
  /// A field that was read from the table finds itself, even if its name has a suffix.
  [[nodiscard]] std::optional<std::size_t> find(const arrow::Field& data) const;

 private:
  const arrow::FieldVector* fields_;
  std::unordered_map<std::string_view, std::size_t> places_;
};

/// In lower case, as far as Unicode goes.
std::string folded(std::string_view name);

/// The dotted paths that a table has. Other engines refuse a table in which two are the same but
/// for letter case, even those of a column `a.b` and of the member `b` of a column `a`.
class Paths {
 public:
  Paths() = default;
  Paths(const Schema& schema, const std::vector<PartitionSpec>& specs);

  /// Renames those of `added` that collide, and takes their paths. `prefix` is "" or ends in a dot.
  void claim(const std::string& prefix, arrow::FieldVector& added);

 private:
  void take(const std::string& prefix, const arrow::FieldVector& fields);
  bool try_take(const std::string& path, const arrow::DataType& type);

  std::set<std::string> taken_;
};

/// With other nested_fields(). Gives the very same field if they are its own.
FieldPointer with_parts(const FieldPointer& field, const arrow::FieldVector& children);

}  // namespace streammill::lake::fitting

#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace streammill::lake {

using FieldId = int;

/// Keys of an Arrow field's metadata.
constexpr std::string_view field_id_key = "PARQUET:field_id";
/// The name that a field has in the data, where the table had to give it a suffix.
constexpr std::string_view source_name_key = "streammill.source-name";
/// The JSON of the value that the field has in rows from before it was added, if that is not null.
constexpr std::string_view initial_default_key = "iceberg.initial-default";

/// An Iceberg schema, held as Arrow. Every field has an id, list elements and map keys and values
/// too, and is nullable unless it is required. Each Iceberg type has one Arrow type: bool, int32,
/// int64, float, double, decimal128, date32, time64[us], timestamp[us] with no zone or UTC, string,
/// binary, fixed_size_binary (a uuid is one of 16 with a mark in its field), struct, list and map.
/// json_text_marker and source_name_key are stored in a field's `doc`.
struct Schema {
  int id = 0;
  std::shared_ptr<arrow::Schema> columns;
  std::vector<FieldId> identifier_ids;

  /// Throws unsupported_table for a type that version 2 lacks.
  static Schema from_json(const nlohmann::json& document);
  [[nodiscard]] nlohmann::json to_json() const;

  /// Equal for schemas that differ only in their own ids. It is stored, and must last.
  [[nodiscard]] std::string fingerprint() const;

  /// 0 if it has no columns.
  [[nodiscard]] FieldId highest_id() const;
  /// At any depth. Null if there is none.
  [[nodiscard]] std::shared_ptr<arrow::Field> find(FieldId field) const;
  /// By a path such as "address.zip"; a top-level name that holds dots comes first.
  [[nodiscard]] std::shared_ptr<arrow::Field> find(std::string_view path) const;
  /// The dotted path of a field, or "".
  [[nodiscard]] std::string path_of(FieldId field) const;
  /// The indices that lead to a field through structs. Empty if it is in a list or a map, or
  /// absent.
  [[nodiscard]] std::vector<int> place_of(FieldId field) const;
};

/// -1 if it has none.
FieldId id_of(const arrow::Field& field);
std::shared_ptr<arrow::Field> with_id(const arrow::Field& field, FieldId id);

/// A struct's fields, a list's element, or a map's key and value.
const arrow::FieldVector& nested_fields(const arrow::DataType& type);
/// A struct, list or map like `type`, of other nested_fields().
std::shared_ptr<arrow::DataType> with_nested_fields(const arrow::DataType& type,
                                                    const arrow::FieldVector& fields);

/// `field`, whose type is one of Iceberg's, with the ids after `last_id` at every depth.
std::shared_ptr<arrow::Field> with_new_ids(const std::shared_ptr<arrow::Field>& field,
                                           FieldId& last_id);

[[nodiscard]] bool is_uuid(const arrow::Field& field);
std::shared_ptr<arrow::Field> uuid_field(const std::string& name);

/// As Iceberg spells it: long, decimal(9, 2), list<string>.
std::string type_name(const arrow::Field& field);
/// A nullable field without an id, of a type that is not nested. Nothing if `type` names none.
std::optional<std::shared_ptr<arrow::Field>> field_of_type(const std::string& name,
                                                           std::string_view type);

}  // namespace streammill::lake

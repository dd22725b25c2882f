#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lake/schema.h"

namespace streammill::lake {

constexpr FieldId first_partition_id = 1000;

struct PartitionField {
  FieldId source = 0;
  FieldId id = 0;
  std::string name;
  /// As Iceberg spells it: identity, year, month, day, hour, bucket[16], truncate[4], void.
  std::string transform;

  bool operator==(const PartitionField&) const = default;
};

struct PartitionSpec {
  int id = 0;
  std::vector<PartitionField> fields;

  /// From terms such as "region", "day(_sm_timestamp)" and "bucket(16, id)". Throws
  /// invalid_argument.
  static PartitionSpec parse(std::span<const std::string> terms, const Schema& schema);
  /// The reverse of parse().
  [[nodiscard]] std::vector<std::string> terms(const Schema& schema) const;

  /// The list of fields alone.
  static std::vector<PartitionField> fields_from_json(const nlohmann::json& list);
  [[nodiscard]] nlohmann::json fields_to_json() const;
};

/// The column that a term of PartitionSpec::parse() names. Throws invalid_argument.
std::string source_of_term(const std::string& term);

/// One partition of one spec. Each value is in Iceberg's single-value binary form.
struct Partition {
  int spec_id = 0;
  std::vector<std::optional<std::string>> values;

  auto operator<=>(const Partition&) const = default;
};

struct PartitionRows {
  Partition partition;
  /// Ascending.
  std::vector<std::int64_t> rows;
};

/// `rows` have `schema`'s columns. Throws unsupported_table for an unknown transform.
std::vector<PartitionRows> split_by_partition(const arrow::Table& rows, const PartitionSpec& spec,
                                              const Schema& schema);

}  // namespace streammill::lake

#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "codec/format.h"
#include "message/naming.h"
#include "schema/names.h"
#include "schema/query_names.h"

namespace streammill {

struct DeclaredSchema;
struct GivenSchema;
struct PayloadSchema;
class Registry;

struct DecodeOptions {
  Format format = Format::automatic;
  Format key_format = Format::automatic;
  /// The payload's top-level fields to keep, in this order. Metadata columns are always kept.
  std::optional<std::vector<std::string>> columns;
  /// The payload's columns, whatever the messages' own types.
  std::shared_ptr<const DeclaredSchema> declared;
  /// The rows are for SQL: only what it may use is decoded, under names that it can tell apart.
  std::optional<QueryNames> query;
  Naming naming;
  /// For the messages that no registry accounts for.
  std::shared_ptr<const PayloadSchema> schema;
  std::shared_ptr<const PayloadSchema> key_schema;
  std::shared_ptr<Registry> registry;
  /// Have the columns that only some rows need, as the rows are not known beforehand.
  bool occasional_columns = false;

  /// Once the formats are set. Throws invalid_schema or invalid_argument.
  void set_schemas(const GivenSchema& of_values, const GivenSchema& of_keys);

  /// Once the registry is set. Throws invalid_argument for options that cannot work together.
  void validate() const;

  /// Whether the payload's columns are known without reading any message.
  [[nodiscard]] bool fixes_columns() const;

  /// Whether a top-level field of the payload is to be decoded.
  [[nodiscard]] bool wants_field(std::string_view name) const;
  [[nodiscard]] bool wants_all_fields() const {
    return !columns && !declared && (!query || query->everything);
  }

  [[nodiscard]] bool wants_metadata(std::string_view column) const {
    // SQL has no table without columns.
    return !query || query->may_use(column) || column == meta::offset;
  }
  [[nodiscard]] bool wants_keys() const {
    return wants_metadata(meta::key) || wants_metadata(meta::key_bytes) ||
           wants_metadata(meta::error);
  }
};

}  // namespace streammill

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

struct DecodeOptions {
  Format format = Format::automatic;
  Format key_format = Format::automatic;
  /// The payload's top-level fields to keep, in this order. Metadata columns are always kept.
  std::optional<std::vector<std::string>> columns;
  /// The payload's types, where they are not to be inferred.
  std::shared_ptr<const DeclaredSchema> declared;
  /// The rows are for SQL: only what it may use is decoded, under names that it can tell apart.
  std::optional<QueryNames> query;
  Naming naming;

  [[nodiscard]] bool wants_metadata(std::string_view column) const {
    // SQL has no table without columns.
    return !query || query->may_use(column) || column == meta::offset;
  }
};

}  // namespace streammill

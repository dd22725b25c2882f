#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace streammill {

/// The columns that streammill adds to a payload's own.
namespace meta {
constexpr std::string_view prefix = "_sm_";
constexpr std::string_view topic = "_sm_topic";
constexpr std::string_view partition = "_sm_partition";
constexpr std::string_view offset = "_sm_offset";
constexpr std::string_view timestamp = "_sm_timestamp";
constexpr std::string_view key = "_sm_key";
constexpr std::string_view headers = "_sm_headers";
constexpr std::string_view value = "_sm_value";
constexpr std::string_view error = "_sm_error";
constexpr std::string_view tombstone = "_sm_tombstone";
constexpr std::string_view key_bytes = "_sm_key_bytes";
constexpr std::string_view value_bytes = "_sm_value_bytes";
constexpr std::string_view headers_bytes = "_sm_headers_bytes";
}  // namespace meta

/// An Arrow string field with this metadata key holds JSON text, not plain strings.
constexpr std::string_view json_text_marker = "streammill.json";
/// A large list of pairs with this one is a map, as Polars holds them.
constexpr std::string_view map_marker = "streammill.map";

[[nodiscard]] bool is_metadata_column(std::string_view name);

struct NameRules {
  /// Keep clear of the metadata columns, as a payload's top-level fields must.
  bool avoid_metadata = false;
  /// Treat `id` and `ID` as one name, as SQL does.
  bool ignore_case = false;
};

/// One distinct name for each of `names`. A name keeps its spelling if it can; one that collides
/// gets the first free suffix of `_1`, `_2` and so on.
std::vector<std::string> distinct_names(std::vector<std::string> names, NameRules rules);

}  // namespace streammill

#pragma once

#include <string_view>

/// The columns that only landed tables have.
namespace streammill::meta {

/// JSON text: the values that did not fit their columns, by their paths.
constexpr std::string_view rescued = "_sm_rescued";
/// Of Debezium's changes: a long that grows along the database's log, or null.
constexpr std::string_view source_position = "_sm_source_position";

}  // namespace streammill::meta

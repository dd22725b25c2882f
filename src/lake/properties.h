#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace streammill::lake {

using Properties = std::map<std::string, std::string, std::less<>>;

/// The table properties that streammill keeps. They are a stored format, and must last.
namespace property {
/// Each snapshot's summary copies the properties that begin so, and a rewind restores them.
constexpr std::string_view checkpoint_prefix = "streammill.checkpoint.";
/// A JSON list of top-level columns.
constexpr std::string_view key = "streammill.key";
/// "append", "upsert" or "debezium". With the last two, no two rows share a key.
constexpr std::string_view cdc = "streammill.cdc";
/// The top-level column that says when a row happened. Without it, _sm_timestamp does.
constexpr std::string_view event_time = "streammill.event-time";
/// Maintenance removes the rows that happened longer ago.
constexpr std::string_view max_age_ms = "streammill.max-age-ms";
}  // namespace property

}  // namespace streammill::lake

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "lake/metadata.h"
#include "lake/name.h"

/// What tables' folders and files are called. The files' names are a stored format.
///
/// A file of rows, deletes or manifests is sm-OWNER-STAMP-RANDOM. OWNER is the start of the table's
/// uuid, and STAMP is about when it was named, in milliseconds. Before a vacuum removes one, it
/// commits a fence above the stamp, and no writer commits a file from below the fence. Both sides
/// compare the same two numbers, so no clock has to be right.
namespace streammill::lake {

constexpr std::string_view fence_property = "streammill.vacuum-fence";

/// A folder under `warehouse` that no table has had.
std::string new_table_location(std::string_view warehouse, const TableName& name);

/// 0 before the first vacuum.
[[nodiscard]] std::int64_t fence_of(const Metadata& table);

/// Never below the table's fence.
[[nodiscard]] std::int64_t new_stamp(const Metadata& table, TimePoint now);
std::string new_file_name(const Metadata& table, TimePoint now);

/// Engines spell one place in several ways: Hadoop turns file:///x into file:/x.
std::string plain_spelling(std::string_view path);

/// What follows the last slash.
[[nodiscard]] std::string_view file_name_of(std::string_view location);

/// Whether streammill named the file, for any table.
[[nodiscard]] bool is_stamped(std::string_view location);
/// Nothing unless streammill named it for this table.
[[nodiscard]] std::optional<std::int64_t> stamp_of(const Metadata& table,
                                                   std::string_view location);

/// Whether the files of either table pass for the other's.
[[nodiscard]] bool have_same_owner(const Metadata& one, const Metadata& other);
/// Another uuid, of which that is true.
std::string uuid_with_owner_of(const Metadata& table);

}  // namespace streammill::lake

#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "lake/table.h"

/// Copying a table. Its metadata, manifests and position deletes all name files by absolute paths,
/// so a plain copy would still be the original.
namespace streammill::lake {

/// When a table was made from a copy, in milliseconds, and no earlier than its last commit.
constexpr std::string_view restored_property = "streammill.restored-ms";

struct FileToCopy {
  std::string location;
  /// What the metadata says, or 0.
  std::int64_t bytes = 0;
  /// Without its statistics a table is still whole.
  bool is_needed = true;
};

/// All that the table's snapshots lead to, each once and oldest first. Throws unsupported_table if
/// relocate() could not make a table of them.
std::vector<FileToCopy> files_to_copy(Table& table, Call& call);

/// Where a copy keeps a file, from its own folder. This is a stored format.
std::string path_in_copy(const Metadata& table, std::string_view location);

struct Relocation {
  /// Has each file at its path_in_copy(). Files of rows are moved out of it.
  std::filesystem::path copy;
  /// Gets the table's files, unsynced.
  std::filesystem::path folder;
  /// What that folder will be called once the table is in use.
  std::string location;
};

/// Makes a table with every version of `original`, which names none of its files. It has another
/// uuid, so that no writer takes it for the original. Returns its metadata file.
std::string relocate(const TableName& name, const Metadata& original, const Relocation& places,
                     Call& call);

}  // namespace streammill::lake

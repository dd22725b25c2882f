#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lake/file_store.h"
#include "lake/metadata.h"

/// Metadata as it is kept in files.
namespace streammill::lake {

constexpr std::string_view metadata_suffix = ".metadata.json";

/// It may be gzipped. Throws MissingFile, and unsupported_table as Metadata::from_json does.
Metadata read_metadata(FileStore& files, const std::string& location, Call& call);

/// The number that its name begins with, which each commit raises by one.
[[nodiscard]] std::optional<int> metadata_number(std::string_view location);

/// The uuid of the table that a metadata file is of, or "" if it is missing or does not say.
std::string table_uuid_in(FileStore& files, const std::string& location, Call& call);

/// The files of statistics that other engines have attached.
std::vector<std::string> statistics_files(const Metadata& table);

}  // namespace streammill::lake

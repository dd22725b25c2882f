#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace streammill {

/// Where tables are, under pyiceberg's names: `type` (sql or rest), `uri`, `warehouse` and so on.
/// A value may be a reference to a secret, except for those that say where something is.
using CatalogSettings = std::map<std::string, std::string, std::less<>>;

constexpr std::string_view catalog_header_prefix = "header.";
/// Before an absolute path.
constexpr std::string_view sqlite_uri_prefix = "sqlite:///";

/// Reads JSON, YAML or properties: the settings alone, or a .pyiceberg.yaml with one catalog.
/// `file` is as for parse_profile. Throws invalid_config, quoting no value.
CatalogSettings parse_catalog_settings(std::string_view bytes,
                                       const std::filesystem::path& file = {});

/// Whether a setting's value must never be shown or stored as it is.
[[nodiscard]] bool is_catalog_secret(std::string_view name);

}  // namespace streammill

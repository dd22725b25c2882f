#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

#include "base/bytes.h"

/// Schemas as people save and paste them.
namespace streammill {

constexpr std::size_t max_schema_bytes = 8 * mebibyte;

/// Throws invalid_schema.
std::string read_schema_file(const std::filesystem::path& file);

/// Saved bytes as UTF-8 with plain line ends and spaces, and without Markdown's fence. JSON also
/// loses its comments and trailing commas. Lines keep their numbers. Throws invalid_schema,
/// beginning with `name`, for what is not text.
std::string tidied_schema(std::string_view bytes, std::string_view name);

/// With blanks for // and /* */ comments.
std::string without_comments(std::string_view text);

/// Whether a schema's tidied text is meant as JSON.
[[nodiscard]] bool begins_as_json(std::string_view text);

}  // namespace streammill

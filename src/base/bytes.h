#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace streammill {

constexpr std::size_t kibibyte = 1024;
constexpr std::size_t mebibyte = 1024 * kibibyte;
constexpr std::size_t gibibyte = 1024 * mebibyte;

/// Reads "1048576", "512MB" or "1.5 GiB". Throws on anything else.
std::size_t parse_bytes(std::string_view text);

std::string format_bytes(std::size_t bytes);  // 512 B, 1.5 GiB

}  // namespace streammill

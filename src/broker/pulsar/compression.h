#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace streammill::pulsar {

/// Replaces `plain` with the `size` bytes that `packed` holds under a CompressionType. Returns what
/// is wrong with the entry, if anything, as in "will not decompress".
[[nodiscard]] std::optional<std::string> decompress(std::int64_t type, std::string_view packed,
                                                    std::size_t size, std::string& plain);

}  // namespace streammill::pulsar

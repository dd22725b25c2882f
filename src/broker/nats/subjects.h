#pragma once

#include <string_view>

namespace streammill::nats {

/// Whether it is a subject or a filter, and so safe as one word of the protocol.
[[nodiscard]] bool is_subject(std::string_view text);

/// Whether it could name a stream or a consumer.
[[nodiscard]] bool is_name(std::string_view text);

[[nodiscard]] bool has_wildcard(std::string_view filter);

/// Whether `filter` matches every subject that `other` does.
[[nodiscard]] bool covers(std::string_view filter, std::string_view other);

/// Whether some subject matches both.
[[nodiscard]] bool overlap(std::string_view left, std::string_view right);

}  // namespace streammill::nats

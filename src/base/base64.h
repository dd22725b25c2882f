#pragma once

#include <string>
#include <string_view>

namespace streammill {

std::string to_base64(std::string_view bytes);

/// Replaces `bytes`. Returns false unless `text` is padded base64.
[[nodiscard]] bool from_base64(std::string_view text, std::string& bytes);

}  // namespace streammill

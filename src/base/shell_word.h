#pragma once

#include <string>
#include <string_view>

namespace streammill {

/// Printable, and one word of a command that a remedy gives.
std::string shell_word(std::string_view text);

}  // namespace streammill

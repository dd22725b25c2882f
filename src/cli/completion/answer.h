#pragma once

#include <span>
#include <string>
#include <string_view>

namespace streammill::cli {

/// The hidden command that the shells' scripts run.
constexpr std::string_view complete_word = "__complete";

/// Prints "files" or "words", then a line for each suggestion, and ends the process. After that
/// word come `bash LINE TAIL`, where bash will replace the TAIL of LINE, or else `words WORD...`.
[[noreturn]] void answer_shell(std::span<const std::string> words);

}  // namespace streammill::cli

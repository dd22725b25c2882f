#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include "base/call.h"

namespace streammill::cli {

/// Whoever was reading the output has stopped, as `head` does. The command ends quietly.
class ClosedPipe : public std::exception {};

/// Throws an io Error: `failure`, then what errno says.
[[noreturn]] void throw_from_errno(std::string_view failure);

/// Writes all of `bytes`, or throws ClosedPipe or an io Error that names `destination`.
void write_all(int descriptor, std::string_view bytes, std::string_view destination);

/// To standard output, at once and as it is: pass other people's text through printable().
void print(std::string_view text);

/// To standard error, made printable, with a newline added.
void note(std::string_view text);
/// A note that begins "warning:", or nothing if `text` is empty.
void warn(std::string_view text);

/// Aligned columns on standard output, made printable and never cut. `header` may be empty.
void print_rows(const std::vector<std::string>& header,
                const std::vector<std::vector<std::string>>& rows);

/// A terminal hands over one line at a time, and drops what does not fit in this many bytes.
constexpr std::size_t max_answer_bytes = 4096;

/// Shows `prompt` on standard error, and gives the line that is then typed at the terminal.
std::string ask(std::string_view prompt, Call& call);
/// The same, without showing what is typed.
std::string ask_unseen(std::string_view prompt, Call& call);

[[nodiscard]] bool is_terminal(int descriptor);

/// The columns of the terminal at `descriptor`, or 80 if it does not say.
[[nodiscard]] std::size_t terminal_width(int descriptor);

}  // namespace streammill::cli

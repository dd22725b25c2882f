#pragma once

#include <optional>
#include <string>
#include <vector>

namespace streammill::cli {

/// The names of a kind of thing, such as "table", or nothing if that is no kind. Topics are those
/// of `profile`. A failure gives no names, and so does a look-up that takes more than a moment.
/// That one is left running, so the process must end with _exit().
std::optional<std::vector<std::string>> names_of(const std::string& kind,
                                                 const std::string& profile);

}  // namespace streammill::cli

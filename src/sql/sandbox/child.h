#pragma once

#include <span>
#include <string>
#include <string_view>

namespace streammill::sql {

/// `streammill` with this, its parent's process id and a number of bytes is a sandbox's child.
/// Its standard input is a Channel.
constexpr std::string_view child_word = "_sandbox";

/// With which it exits, as it may have too little left to say so.
constexpr int out_of_memory_code = 12;

/// Is that child, until its parent hangs up.
int serve_queries(std::span<const std::string> words);

}  // namespace streammill::sql

#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <source_location>
#include <string_view>

#include "base/error.h"

namespace streammill {

/// Each target defines this. It may refuse its input with an Error, unless that is an internal one.
void fuzz(std::string_view input);

/// Ends the run, and has libFuzzer save the input.
inline void require(bool holds, std::source_location where = std::source_location::current()) {
  if (holds) return;
  std::fprintf(stderr, "%s:%u: this does not hold\n", where.file_name(), where.line());
  std::abort();
}

}  // namespace streammill

// NOLINTNEXTLINE(readability-identifier-naming,misc-definitions-in-headers): libFuzzer calls it
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    streammill::fuzz({reinterpret_cast<const char*>(data), size});
  } catch (const streammill::Error& error) {
    if (error.code() == streammill::ErrorCode::internal) throw;
  }
  return 0;
}

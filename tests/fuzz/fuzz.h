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

/// Runs one parser, whose refusal does not keep the input from the next.
template <class Parse>
void attempt(const Parse& parse) {
  try {
    parse();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::internal) throw;
  }
}

/// For the way back of a round trip, where a refusal ends the run too.
template <class Step>
auto surely(const Step& step) noexcept {  // NOLINT(bugprone-exception-escape)
  return step();
}

}  // namespace streammill

// NOLINTNEXTLINE(readability-identifier-naming,misc-definitions-in-headers): libFuzzer calls it
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  streammill::attempt([&] { streammill::fuzz({reinterpret_cast<const char*>(data), size}); });
  return 0;
}

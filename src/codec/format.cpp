#include "codec/format.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"

namespace streammill {
namespace {

constexpr auto names =
    std::to_array<std::string_view>({"auto", "json", "avro", "protobuf", "text", "bytes"});

}  // namespace

Format parse_format(std::string_view text, std::string_view argument) {
  const auto* const found = std::ranges::find(names, lower_case(trim(text)));
  if (found != names.end()) return static_cast<Format>(found - names.begin());
  throw Error(ErrorCode::invalid_argument,
              fmt("{} is {}, but must be 'auto', 'json', 'avro', 'protobuf', 'text' or 'bytes'.",
                  argument, in_quotes(text)));
}

std::string_view name_of(Format format) { return names.at(static_cast<std::size_t>(format)); }

}  // namespace streammill

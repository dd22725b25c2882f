#pragma once

#include <optional>
#include <string>
#include <vector>

#include "codec/format.h"

namespace streammill {

struct DecodeOptions {
  Format format = Format::automatic;
  Format key_format = Format::automatic;
  /// The payload's top-level fields to keep, in this order. Metadata columns are always kept.
  std::optional<std::vector<std::string>> columns;
};

}  // namespace streammill

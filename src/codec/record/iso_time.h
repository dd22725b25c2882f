#pragma once

#include <string_view>

#include "codec/record/value.h"

namespace streammill::record {

/// The date, time of day, timestamp or duration that ISO 8601 text spells, as JSON has them from
/// us or from Python. Null for other text, and for a fraction finer than nanoseconds.
Value parse_iso_time(std::string_view text);

}  // namespace streammill::record

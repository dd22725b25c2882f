#pragma once

#include <string_view>

#include "base/memory.h"
#include "codec/json/scanner.h"
#include "schema/shape.h"

namespace streammill::json {

std::string_view without_byte_order_mark(std::string_view text);

/// Moves past the next value, and gives it as it is spelled. `scanner` must be over `text`.
std::string_view take_spelled(JsonScanner& scanner, std::string_view text, Bytes& scratch);

/// Copies valid JSON into `out`, with quotes around the numbers that `shape` takes as decimals, so
/// that no double comes between their digits and the column.
std::string_view with_decimals_quoted(std::string_view text, const Shape& shape, Bytes& out);

}  // namespace streammill::json

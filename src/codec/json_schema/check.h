#pragma once

#include <optional>
#include <string>

#include "codec/json/column.h"
#include "codec/json_schema/rules.h"

namespace streammill::json_schema {

/// Says where and how a value breaks a rule, if it does.
std::optional<std::string> breach(const simdjson::dom::element& value, const Rule& rule,
                                  std::size_t text_size);

/// The text of a string, as against that of a number which the parser has marked as one.
std::optional<std::string_view> string_in(const simdjson::dom::element& value);

}  // namespace streammill::json_schema

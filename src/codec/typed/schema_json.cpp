#include "codec/typed/schema_json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "codec/json/scanner.h"

namespace streammill {

nlohmann::ordered_json parse_schema_json(std::string_view text) {
  // The scanner limits the depth, which the parser does not, and its errors are for people.
  try {
    JsonScanner scanner(text);
    Bytes copy = Bytes::unlimited();
    scanner.copy_value(copy);
    if (!scanner.at_end()) scanner.fail_expecting("the end");
    auto document = nlohmann::ordered_json::parse(copy.view(), nullptr, false);
    if (!document.is_discarded()) return document;
  } catch (const JsonSyntaxError& error) {
    throw Error(ErrorCode::invalid_schema,
                fmt("it is not valid JSON on line {}: {}. Look there for a missing comma or "
                    "bracket, or a quote that is not a plain double one.",
                    1 + std::ranges::count(text.substr(0, error.position()), '\n'), error.what()));
  }
  throw Error(ErrorCode::invalid_schema,
              "it is not valid JSON: a number or an escape is out of range. Correct it.");
}

}  // namespace streammill

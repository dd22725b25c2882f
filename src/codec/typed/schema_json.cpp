#include "codec/typed/schema_json.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "base/text.h"
#include "codec/json/scanner.h"

namespace streammill {
namespace {

using Json = nlohmann::ordered_json;

/// Of valid JSON. The library's parser compares each key with all those before it, which takes
/// minutes for a large object.
Json read_value(JsonScanner& scanner, Bytes& scratch) {
  if (scanner.take('[')) {
    Json items = Json::array();
    for (; !scanner.take(']'); scanner.take(',')) items.push_back(read_value(scanner, scratch));
    return items;
  }
  if (!scanner.take('{')) {
    scratch.truncate(0);
    scanner.copy_value(scratch);
    return Json::parse(scratch.view());
  }
  std::vector<std::pair<std::string, Json>> members;
  std::map<std::string, std::size_t> places;
  for (; !scanner.take('}'); scanner.take(',')) {
    const auto [place, is_new] = places.try_emplace(scanner.read_string(), members.size());
    if (is_new) members.emplace_back(place->first, nullptr);
    scanner.take(':');
    members[place->second].second = read_value(scanner, scratch);
  }
  return Json::object_t(std::move_iterator(members.begin()), std::move_iterator(members.end()));
}

}  // namespace

nlohmann::ordered_json parse_schema_json(std::string_view text) {
  // The scanner limits the depth, which the parser does not, and its errors are for people.
  try {
    JsonScanner scanner(text);
    Bytes copy = Bytes::unlimited();
    scanner.copy_value(copy);
    if (!scanner.at_end()) scanner.fail_expecting("the end");
    if (Json::accept(copy.view())) {
      JsonScanner valid(copy.view());
      Bytes scratch = Bytes::unlimited();
      return read_value(valid, scratch);
    }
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

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "land/json_values.h"

namespace streammill::land::debezium {

/// A MongoDB document, with plain JSON in place of extended JSON's wrappers.
struct MongoDocument {
  /// Throws Unusable unless `text` is a JSON object. `what` names it in the reason.
  static MongoDocument parse(std::string_view text, std::string_view what);
  /// The document that has only this `_id`, which a message's key spells.
  static MongoDocument of_id(std::string_view text);

  Value fields;
  /// The top-level fields that were dates.
  std::vector<std::string> dates;
};

}  // namespace streammill::land::debezium

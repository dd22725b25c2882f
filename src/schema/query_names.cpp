#include "schema/query_names.h"

#include "base/text.h"

namespace streammill {

bool QueryNames::names(std::string_view column) const { return words.contains(lower_case(column)); }

bool QueryNames::may_use_key(std::string_view key) const {
  if (may_use(key)) return true;
  const std::string stem = lower_case(key) + "_";
  for (auto word = words.lower_bound(stem); word != words.end() && word->starts_with(stem);
       ++word) {
    if (word->find_first_not_of("0123456789", stem.size()) == std::string::npos) return true;
  }
  return false;
}

}  // namespace streammill

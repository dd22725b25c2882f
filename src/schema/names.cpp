#include "schema/names.h"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "base/text.h"
#include "schema/landed_names.h"

namespace streammill {
namespace {

constexpr std::array metadata_columns{
    meta::topic,       meta::partition,     meta::offset,  meta::timestamp,      meta::key,
    meta::headers,     meta::value,         meta::error,   meta::tombstone,      meta::key_bytes,
    meta::value_bytes, meta::headers_bytes, meta::rescued, meta::source_position};

}  // namespace

bool is_metadata_column(std::string_view name) {
  return std::ranges::find(metadata_columns, name) != metadata_columns.end();
}

std::vector<std::string> distinct_names(std::vector<std::string> names, NameRules rules) {
  std::unordered_set<std::string> taken;
  const auto claim = [&](const std::string& name) {
    if (rules.avoid_metadata && is_metadata_column(lower_case(name))) return false;
    return taken.insert(rules.ignore_case ? lower_case(name) : name).second;
  };
  // Names that need no change go first, so that a suffix never takes one of them.
  std::vector<std::string*> colliding;
  for (std::string& name : names) {
    if (name.find('\0') != std::string::npos || !claim(name)) colliding.push_back(&name);
  }
  for (std::string* name : colliding) {
    // Arrow's C interface would end a name at its first NUL.
    const std::string stem = join(split(*name, '\0'), "\\x00");
    *name = stem;
    for (int suffix = 1; !claim(*name); ++suffix) *name = fmt("{}_{}", stem, suffix);
  }
  return names;
}

}  // namespace streammill

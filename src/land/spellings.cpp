#include "land/spellings.h"

#include <algorithm>

#include "base/text.h"
#include "lake/properties.h"
#include "land/checkpoint.h"

namespace streammill::land {
namespace {

std::string_view path_of(const Bookmark& bookmark) {
  constexpr std::string_view scheme = "persistent://";
  const std::string_view topic = bookmark.topic;
  return topic.substr(topic.starts_with(scheme) ? scheme.size() : 0);
}

/// A bare name is in the profile's namespace, for which the topics' identities must vouch unless it
/// is the usual one.
bool is_short_for(const Bookmark& bare, const Bookmark& full) {
  const std::string_view path = path_of(full);
  if (std::ranges::count(path, '/') != 2 || path.substr(path.rfind('/') + 1) != bare.topic) {
    return false;
  }
  if (bare.identity.empty() || full.identity.empty()) return path.starts_with("public/default/");
  return bare.identity == full.identity;
}

}  // namespace

void require_same_spelling(const lake::Metadata& table, const Bookmark& start) {
  if (table.properties.contains(Checkpoint::property_for(start.topic))) return;
  constexpr std::string_view prefix = lake::property::checkpoint_prefix;
  for (const auto& [name, value] : table.properties) {
    if (!name.starts_with(prefix)) continue;
    const std::string topic = name.substr(prefix.size());
    if (!topic.ends_with(start.topic) && !start.topic.ends_with(topic)) continue;
    const Bookmark other = Checkpoint::of(table.properties, topic).bookmark;
    if (path_of(other) == path_of(start) || is_short_for(other, start) ||
        is_short_for(start, other)) {
      throw Error(ErrorCode::invalid_argument,
                  fmt("the table has this topic as {}, so under {} its messages would land again. "
                      "Use that name, or add --rebuild.",
                      in_quotes(topic), in_quotes(start.topic)));
    }
  }
}

}  // namespace streammill::land

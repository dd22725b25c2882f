#include "engine/portable_profile.h"

#include <nlohmann/json.hpp>

#include "config/profile_fields.h"
#include "config/reference.h"
#include "engine/connect.h"
#include "engine/remote_profiles.h"

namespace streammill {

std::optional<std::string> portable_profile(const std::string& target) {
  const bool is_local = target.starts_with(local_profile_prefix) ||
                        (is_valid_name(target) && !uses_remote_profiles());
  if (!is_local) return std::nullopt;
  const Profile profile = find_profile(target);
  for (const auto& [name, value] : profile.fields) {
    const Field* field = find_field(profile.type, name);
    const std::optional<Reference> reference = Reference::parse(value);
    const bool stays = reference ? reference->source == Reference::Source::store
                                 : holds_secret(profile.type, name) ||
                                       (field != nullptr && field->kind == FieldKind::path);
    if (stays) return std::nullopt;
  }
  return to_document(profile).dump();
}

}  // namespace streammill

#include "engine/replay_rejects.h"

#include "engine/connect.h"
#include "engine/lake_access.h"
#include "engine/registry_access.h"
#include "land/rejects.h"

namespace streammill {

land::Replayed replay_rejects(const lake::TableName& table,
                              const std::function<void(ReplaySettings&)>& amend, Call& call) {
  const lake::Lake lake = open_lake();
  const std::optional<lake::Table> rejects = land::find_rejects(lake, table, call);
  if (!rejects) return {};
  ReplaySettings settings = ReplaySettings::of(rejects->metadata().properties);
  amend(settings);
  DecodeOptions decode{.format = settings.format, .key_format = settings.key_format};
  decode.set_schemas(settings.values, settings.keys);
  if (!settings.profile.empty()) decode.registry = open_registry(find_profile(settings.profile));
  decode.validate();
  return land::replay(lake, table, decode, call);
}

}  // namespace streammill

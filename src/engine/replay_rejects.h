#pragma once

#include <functional>

#include "engine/replay_settings.h"
#include "land/replay.h"

namespace streammill {

/// Replays a table's rejects, decoded as its pipeline did, after `amend` has changed those
/// settings.
land::Replayed replay_rejects(const lake::TableName& table,
                              const std::function<void(ReplaySettings&)>& amend, Call& call);

}  // namespace streammill

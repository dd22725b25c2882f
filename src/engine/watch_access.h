#pragma once

#include <memory>

#include "watch/hub.h"

namespace streammill {

/// A hub for sharing the home folder's profiles with others. For one's own, see Client::cluster.
std::unique_ptr<watch::Hub> open_hub(const watch::Limits& limits = {});

}  // namespace streammill

#pragma once

#include <memory>

#include "watch/hub.h"

namespace streammill {

/// A hub whose profiles are those of the home folder, or URLs. For one Client, see Client::cluster.
std::unique_ptr<watch::Hub> open_hub(const watch::Limits& limits = {});

}  // namespace streammill

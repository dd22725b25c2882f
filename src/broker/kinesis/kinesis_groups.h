#pragma once

#include <filesystem>
#include <memory>

#include "broker/kinesis/api.h"

namespace streammill::kinesis {

/// Groups in the store of the home folder. Those of a deleted stream are not a new one's.
std::unique_ptr<Groups> make_groups(Api& api, std::filesystem::path home);

}  // namespace streammill::kinesis

#pragma once

#include <string>
#include <vector>

#include "config/profile.h"

namespace streammill {

/// Every type, and their names, in the order that help and errors list them.
std::vector<BrokerType> broker_types();
std::vector<std::string> broker_type_names();

}  // namespace streammill

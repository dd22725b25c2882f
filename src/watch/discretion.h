#pragma once

#include <exception>
#include <string>
#include <string_view>

#include "watch/analysis.h"

/// Brokers write their errors for somebody who owns the profile. A viewer may not.
namespace streammill::watch {

/// Without the other topics that it suggests.
std::string without_suggestions(std::string_view message);

/// The exception being handled, naming no topic but this one, and nothing of a confidential
/// cluster.
std::exception_ptr discreet_exception(const Cluster& cluster, const std::string& topic);

}  // namespace streammill::watch

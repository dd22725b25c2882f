#pragma once

#include <memory>
#include <string>

#include "broker/broker.h"

namespace streammill {

/// The broker that a URL names. Opens no connection.
std::unique_ptr<Broker> connect(const std::string& target);

}  // namespace streammill

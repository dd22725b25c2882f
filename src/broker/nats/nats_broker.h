#pragma once

#include <memory>

#include "broker/broker.h"
#include "broker/nats/access.h"

namespace streammill {

/// A topic is a JetStream stream's name, or a subject or filter. It has one partition.
std::unique_ptr<Broker> make_nats_broker(NatsOptions options);

}  // namespace streammill

#pragma once

#include <memory>

#include "broker/nats/destination.h"
#include "broker/writer.h"

namespace streammill::nats {

/// It sends nothing twice, so a lost connection ends the write. `pool` must outlive it.
std::unique_ptr<Writer> open_writer(Pool& pool, Destination destination);

}  // namespace streammill::nats

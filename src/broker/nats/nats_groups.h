#pragma once

#include <memory>

#include "broker/groups.h"
#include "broker/nats/pool.h"

namespace streammill::nats {

/// A group is the stream's durable consumer of that name. `pool` must outlive the result.
std::unique_ptr<Groups> make_groups(Pool& pool);

}  // namespace streammill::nats

#pragma once

#include <memory>

#include "broker/groups.h"
#include "broker/kafka/connection_pool.h"

namespace streammill::kafka {

/// Consumer groups through the admin API. `pool` must outlive the result.
std::unique_ptr<Groups> make_groups(ConnectionPool& pool);

}  // namespace streammill::kafka

#pragma once

#include "base/call.h"
#include "broker/connection_check.h"
#include "broker/kafka/connection.h"

namespace streammill::kafka {

/// Asks every broker a question at the address that it advertises.
ClusterCheck check_cluster(Connection& connection, Call& call);

}  // namespace streammill::kafka

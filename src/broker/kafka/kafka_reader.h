#pragma once

#include <memory>

#include "broker/broker.h"
#include "broker/kafka/connection_pool.h"

namespace streammill::kafka {

/// The settings that open_reader needs of its connection.
Role reader_role();
Role follower_role();

std::unique_ptr<Reader> open_reader(ConnectionPool::Lease connection, const ReaderOptions& options,
                                    Call& call);

}  // namespace streammill::kafka

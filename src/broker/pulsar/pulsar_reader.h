#pragma once

#include <memory>

#include "broker/broker.h"
#include "broker/pulsar/admin.h"
#include "broker/pulsar/session.h"

namespace streammill::pulsar {

std::unique_ptr<Reader> open_reader(SessionPool::Lease session, Admin& admin,
                                    const ReaderOptions& options, Call& call);

}  // namespace streammill::pulsar

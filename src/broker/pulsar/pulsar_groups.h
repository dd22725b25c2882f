#pragma once

#include <memory>

#include "broker/groups.h"
#include "broker/pulsar/admin.h"
#include "broker/pulsar/session.h"

namespace streammill::pulsar {

/// Groups are durable subscriptions. Both arguments must outlive the result.
std::unique_ptr<Groups> make_groups(SessionPool& sessions, Admin& admin);

}  // namespace streammill::pulsar

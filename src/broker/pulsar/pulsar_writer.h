#pragma once

#include <memory>
#include <string>

#include "broker/pulsar/session.h"
#include "broker/writer.h"

namespace streammill::pulsar {

std::unique_ptr<Writer> open_writer(SessionPool::Lease session, const std::string& topic,
                                    Call& call);

}  // namespace streammill::pulsar

#pragma once

#include <memory>
#include <string>

#include "broker/kinesis/api.h"

namespace streammill::kinesis {

std::unique_ptr<Writer> open_writer(Api& api, const std::string& stream, Call& call);

}  // namespace streammill::kinesis

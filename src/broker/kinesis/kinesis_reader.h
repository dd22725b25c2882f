#pragma once

#include <memory>

#include "broker/kinesis/api.h"

namespace streammill::kinesis {

std::unique_ptr<Reader> open_reader(Api& api, const ReaderOptions& options, Call& call);

}  // namespace streammill::kinesis

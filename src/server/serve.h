#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "jobs/host.h"
#include "server/exposure.h"

namespace streammill::server {

/// Answers HTTP, supervises pipelines and runs jobs until `stop`. Once it is listening, `announce`
/// gets its address, and the set-up link if there is no administrator.
void serve(const jobs::Host& host, const Exposure& exposure, const std::stop_token& stop,
           const std::function<void(const std::string&)>& announce);

}  // namespace streammill::server

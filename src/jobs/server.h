#pragma once

#include <filesystem>
#include <optional>
#include <stop_token>

#include "base/descriptor.h"
#include "jobs/host.h"

namespace streammill::jobs {

/// Makes this process the folder's server while the lock is held. Throws invalid_config if the
/// folder already has one.
Descriptor claim_home(const std::filesystem::path& home);

/// Supervises and schedules for a claimed folder until `stop`, then stops all that it started.
void supervise(const Host& host, const Descriptor& lock, const std::stop_token& stop);

struct ServerSign {
  /// 0 for a moment while it starts.
  int process = 0;
  /// When it last went through its work without a fault.
  TimePoint last_seen;
};

/// Nothing if no server is running.
std::optional<ServerSign> find_server(const std::filesystem::path& home);

}  // namespace streammill::jobs

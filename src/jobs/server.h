#pragma once

#include <filesystem>
#include <optional>
#include <stop_token>

#include "jobs/host.h"

namespace streammill::jobs {

/// Supervises and schedules for a home folder until `stop`, then stops all that it started.
/// Throws invalid_config if that folder already has a server.
void serve(const Host& host, const std::stop_token& stop);

struct ServerSign {
  /// 0 for a moment while it starts.
  int process = 0;
  /// When it last went through its work without a fault.
  TimePoint last_seen;
};

/// Nothing if no server is running.
std::optional<ServerSign> find_server(const std::filesystem::path& home);

}  // namespace streammill::jobs

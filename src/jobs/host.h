#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "base/clock.h"
#include "base/log.h"
#include "jobs/child.h"

namespace streammill::jobs {

/// All that supervising and scheduling take from outside. Tests give their own.
struct Host {
  std::filesystem::path home;
  std::shared_ptr<Clock> clock;
  Launcher launch;
  /// Hears a sentence for each start, end and fault.
  Say say = [](LogLevel, const std::string&) {};
};

}  // namespace streammill::jobs

#include "jobs/server.h"

#include <sys/stat.h>

#include <fstream>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "config/home.h"
#include "config/home_layout.h"
#include "jobs/files.h"
#include "jobs/scheduler.h"
#include "jobs/supervisor.h"

namespace streammill::jobs {
namespace {

constexpr Duration tick{200};

std::filesystem::path server_folder(const std::filesystem::path& home) {
  return home / in_home::server;
}

/// Runs steps that may fail, as on a full disk, and tells of each fault once while it lasts.
class Faults {
 public:
  explicit Faults(const Host& host) : host_(&host) {}

  void guard(const std::function<void()>& step) {
    try {
      step();
    } catch (const std::exception& error) {
      if (!earlier_.contains(error.what())) host_->say(LogLevel::error, error.what());
      current_.insert(error.what());
    }
  }

  /// Whether the round had none.
  bool end_round() {
    earlier_ = std::exchange(current_, {});
    return earlier_.empty();
  }

 private:
  const Host* host_;
  std::set<std::string> earlier_;
  std::set<std::string> current_;
};

}  // namespace

Descriptor claim_home(const std::filesystem::path& home) {
  create_home_folder(home);
  // Nobody migrates the store while the lock is held, so that comes first.
  Store(home, Store::Access::reading).run("select 1");
  std::optional<Descriptor> lock = try_lock(server_folder(home));
  if (!lock) {
    throw Error(ErrorCode::invalid_config,
                fmt("a server is already running for {}, as process {}. Stop that one, or set "
                    "STREAMMILL_HOME to another folder.",
                    in_quotes(home.native()), find_server(home).value_or(ServerSign{}).process));
  }
  const std::string process = fmt("{:<10}\n", getpid());
  if (write(lock->number(), process.data(), process.size()) < 0) {
    fail_to("write", lock_file(server_folder(home)));
  }
  return std::move(*lock);
}

void supervise(const Host& host, const Descriptor& lock, const std::stop_token& stop) {
  const std::filesystem::path sign = lock_file(server_folder(host.home));
  // A store that cannot be used at all is an error now, not a fault to outlast.
  const std::string summary =
      fmt("{} and {}", counted(std::ssize(list_functions(host.home)), "function"),
          counted(std::ssize(list_jobs(host.home)), "job"));
  host.say(LogLevel::info, fmt("serving {}, which has {}.", host.home.native(), summary));

  Supervisor supervisor(host);
  Scheduler scheduler(host);
  Call unending;
  Faults faults(host);
  while (!stop.stop_requested() && is_named(lock, sign)) {
    faults.guard([&] { supervisor.step(); });
    faults.guard([&] { scheduler.step(); });
    if (faults.end_round()) futimens(lock.number(), nullptr);
    host.clock->sleep(tick, unending);
  }

  host.say(LogLevel::info, "stopping.");
  for (bool ended = false; !ended; host.clock->sleep(Call::wait_slice, unending)) {
    bool jobs_ended = true;
    faults.guard([&] { jobs_ended = scheduler.wind_down(); });
    faults.end_round();
    ended = supervisor.wind_down() && jobs_ended;
  }
  if (!stop.stop_requested()) {
    throw Error(ErrorCode::io, fmt("{} was removed, so another server could have started. Start "
                                   "this one again.",
                                   in_quotes(sign.native())));
  }
  host.say(LogLevel::info, "stopped.");
}

std::optional<ServerSign> find_server(const std::filesystem::path& home) {
  if (!is_locked(server_folder(home))) return std::nullopt;
  const std::filesystem::path file = lock_file(server_folder(home));
  ServerSign sign{.last_seen = time_written(file)};
  std::ifstream(file) >> sign.process;
  return sign;
}

}  // namespace streammill::jobs

#pragma once

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <array>

#include "base/error.h"
#include "jobs/files.h"
#include "jobs/health.h"
#include "jobs/host.h"
#include "support/manual_clock.h"

namespace streammill::jobs {

using namespace std::chrono_literals;

struct Process {
  Launch launch;
  bool asked_to_stop = false;
  std::optional<Exit> exit;
};

class FakeChild final : public Child {
 public:
  explicit FakeChild(std::shared_ptr<Process> process) : process_(std::move(process)) {}
  std::optional<Exit> poll() override { return process_->exit; }
  void stop() override { process_->asked_to_stop = true; }

 private:
  std::shared_ptr<Process> process_;
};

class Hosted : public testing::Test {
 protected:
  std::unique_ptr<Child> launch(const Launch& launch) {
    if (out_of_processes) throw Error(ErrorCode::io, "too many processes.");
    started.push_back(std::make_shared<Process>(Process{.launch = launch}));
    return std::make_unique<FakeChild>(started.back());
  }

  /// As if written now.
  void touch(const std::filesystem::path& file) const {
    const timespec now{.tv_sec = clock->now().time_since_epoch() / 1s};
    utimensat(AT_FDCWD, file.c_str(), std::array{now, now}.data(), 0);
  }

  [[nodiscard]] Health health() const {
    touch(lock_file(host.home / "server"));
    return check_health(host.home, clock->now());
  }

  ScratchFolder scratch;
  std::shared_ptr<ManualClock> clock =
      std::make_shared<ManualClock>(parse_time("2027-01-01T00:00:10Z", {}));
  std::vector<std::shared_ptr<Process>> started;
  bool out_of_processes = false;
  Host host{.home = scratch.path() / "home", .clock = clock, .launch = [this](const Launch& given) {
              return launch(given);
            }};
  std::optional<Descriptor> server = try_lock(host.home / "server");
  Call call;
};

}  // namespace streammill::jobs

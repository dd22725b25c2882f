#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/interrupt.h"
#include "cli/supervision.h"
#include "jobs/server.h"
#include "jobs/supervisor.h"

namespace streammill::cli {
namespace {

int run_serve(const Invocation& invocation) {
  extend_interrupt_grace(2 * jobs::Supervisor::grace);
  if (invocation.integer("--port")) warn("--port has no effect: this server listens on no port.");
  jobs::Host host = local_host();
  host.say = [](const std::string& sentence) {
    note(fmt("{} {}", format_time(wall_clock_now()), sentence));
  };
  jobs::serve(host, invocation.stop());
  return exit_code::success;
}

}  // namespace

Command serve_command() {
  return {.name = "serve",
          .summary = "Keep the enabled pipelines running, and run jobs when they are due",
          .details =
              "Runs in the foreground, one for each home folder. Ctrl-C or SIGTERM lets pipelines "
              "commit, and stops everything; a second one does not wait.",
          .examples = {"streammill serve"},
          .options = {{.name = "--port", .value = "N", .help = "Has no effect: nothing listens"}},
          .run = run_serve};
}

}  // namespace streammill::cli

#include "cli/demo/scratch_home.h"

#include <csignal>
#include <cstdlib>

#include "base/text.h"
#include "cli/console.h"
#include "engine/remote_profiles.h"

namespace streammill::cli {

ScratchHome::ScratchHome() {
  const char* given = std::getenv("TMPDIR");
  const std::filesystem::path parent = given != nullptr && *given != '\0' ? given : "/tmp";
  std::string pattern = absolute(parent / "streammill-demo-XXXXXX");
  if (mkdtemp(pattern.data()) == nullptr) {
    throw_from_errno(fmt("cannot make a folder in {}", in_quotes(parent.native())));
  }
  folder_ = pattern;
  setenv("STREAMMILL_HOME", folder_.c_str(), 1);
  stop_using_remote_profiles();
  // A terminal that is closed must not leave the folder behind. Under nohup, it stops nothing.
  if (std::signal(SIGHUP, [](int) { std::raise(SIGTERM); }) == SIG_IGN) {
    std::signal(SIGHUP, SIG_IGN);
  }
}

ScratchHome::~ScratchHome() {
  std::error_code ignored;
  remove_all(folder_, ignored);
}

}  // namespace streammill::cli

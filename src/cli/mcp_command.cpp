#include <cstdlib>
#include <filesystem>

#include "base/package.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/supervision.h"
#include "jobs/python.h"

namespace streammill::cli {
namespace {

/// Assistants start their servers with few variables, and a checkout's package is found by one.
void offer_own_package() {
  const std::string others = jobs::search_paths().at("PYTHONPATH");
  const std::string path =
      fmt("{}{}{}", others, others.empty() ? "" : ":", canonical(package_folder() / "..").native());
  setenv("PYTHONPATH", path.c_str(), 1);
}

int run_mcp(const Invocation& invocation) {
  if (!invocation.has("--python") && std::getenv("STREAMMILL_PYTHON") == nullptr) {
    offer_own_package();
  }
  jobs::become(
      jobs::module_command(jobs::find_python(invocation.value("--python").value_or("")), "_mcp"));
}

}  // namespace

Command mcp_command() {
  return {.name = "mcp",
          .summary = "Let a coding assistant see your profiles, topics and columns",
          .details =
              "A Model Context Protocol server on standard input and output, for the assistant to "
              "start. It also gives samples, read-only SQL and starter code, but no secrets, and "
              "it never writes or commits. It needs: pip install 'streammill[mcp]'",
          .examples = {"streammill mcp"},
          .options = {python_option()},
          .run = run_mcp};
}

}  // namespace streammill::cli

#pragma once

#include <string>
#include <vector>

#include "jobs/functions.h"
#include "jobs/host.h"

namespace streammill::jobs {

struct Registration {
  std::string file;
  /// One of the file's pipelines. Empty for all.
  std::string name;
  std::string collection;
  /// Empty for find_python's choice.
  std::string python;
  bool disabled = false;
  /// Whether a function of the same name from another file gives way.
  bool update = false;
};

struct Registered {
  /// A revision above 1 shows that it replaced one.
  std::vector<Function> functions;
  std::vector<std::string> warnings;
};

/// Imports the file to find its pipelines, copies it with the local files that it uses, imports the
/// copy to see that it is whole, and saves all or none. One that was disabled stays so.
Registered register_functions(const Host& host, const Registration& wanted, Call& call);

}  // namespace streammill::jobs

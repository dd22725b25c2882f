#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "jobs/child.h"

namespace streammill::jobs {

/// The absolute path of `chosen`, which may be a name on PATH. If that is empty, of the interpreter
/// that started this command, or else of the first on PATH. Throws invalid_config.
std::string find_python(const std::string& chosen);

/// The command that runs a module of the streammill package.
std::vector<std::string> module_command(const std::string& python, std::string_view module);

/// This process's PATH and PYTHONPATH, in a form that holds in any folder. They are kept with a
/// function or a job, so that it finds later what it would find now. No other variable is, as it
/// might be a secret.
Environment search_paths();

/// `recorded`, and what every program that we start should have.
Environment environment_for(const std::filesystem::path& home, Environment recorded);

/// Throws invalid_config if a module's failure shows that its interpreter cannot run streammill.
void check_has_streammill(const std::string& python, const Exit& exit);

/// The absolute path of a user's file. Throws invalid_argument unless it can be read.
std::filesystem::path find_code(const std::string& name);

}  // namespace streammill::jobs

#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "jobs/job.h"

/// How a job's file is run: .py by Python, .ipynb by nbclient, and any other as a shell would.
namespace streammill::jobs {

/// The Python for a file, or "" if it needs none. `chosen` may be empty.
std::string interpreter_for(const std::filesystem::path& file, const std::string& chosen);

/// Where a run in that folder keeps its executed notebook.
std::filesystem::path executed_notebook(const std::filesystem::path& run_folder);

/// Throws if the file is gone, or is nothing that can be run.
std::vector<std::string> command_for(const Job::Definition& job,
                                     const std::filesystem::path& run_folder);

/// Throws what a run would, as far as that can be known without one.
void check_program(const Host& host, const Job::Definition& job, Call& call);

}  // namespace streammill::jobs

#include "jobs/python.h"

#include <unistd.h>

#include <cstdlib>
#include <fstream>

#include "base/error.h"
#include "base/text.h"
#include "config/home.h"

namespace streammill::jobs {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::vector<std::string> folders_in(const char* name) {
  std::vector<std::string> folders;
  if (variable(name).empty()) return folders;
  for (const std::string& folder : split(variable(name), ':')) {
    folders.push_back(std::filesystem::absolute(folder.empty() ? "." : folder));
  }
  return folders;
}

bool is_program(const std::filesystem::path& file) {
  std::error_code ignored;
  return is_regular_file(file, ignored) && access(file.c_str(), X_OK) == 0;
}

/// Links are left as they are, since a virtual environment is found by way of one.
std::string find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    const std::filesystem::path file = absolute(with_tilde_expanded(name));
    return is_program(file) ? file.native() : "";
  }
  for (const std::string& folder : folders_in("PATH")) {
    const std::filesystem::path file = std::filesystem::path(folder) / name;
    if (is_program(file)) return file;
  }
  return "";
}

}  // namespace

std::string find_python(const std::string& chosen) {
  if (!chosen.empty()) {
    if (std::string found = find_program(chosen); !found.empty()) return found;
    throw Error(
        ErrorCode::invalid_config,
        fmt("there is no program {}. Give the path of a Python interpreter.", in_quotes(chosen)));
  }
  for (const std::string& name :
       {variable("STREAMMILL_PYTHON"), std::string("python3"), std::string("python")}) {
    if (std::string found = find_program(name); !found.empty()) return found;
  }
  throw Error(ErrorCode::invalid_config,
              "there is no Python on PATH. Name one that has streammill with --python.");
}

std::vector<std::string> module_command(const std::string& python, std::string_view module) {
  // Without -P, a json.py in the working folder would be imported in place of Python's own.
  return {python, "-P", "-m", fmt("streammill.{}", module)};
}

Environment search_paths() {
  return {{"PATH", join(folders_in("PATH"), ":")},
          {"PYTHONPATH", join(folders_in("PYTHONPATH"), ":")}};
}

Environment environment_for(const std::filesystem::path& home, Environment recorded) {
  recorded["STREAMMILL_HOME"] = home;
  recorded["PYTHONUNBUFFERED"] = "1";
  // Logs are UTF-8, whatever locale a service manager gives the server.
  recorded["PYTHONIOENCODING"] = "utf-8:surrogateescape";
  return recorded;
}

void check_has_streammill(const std::string& python, const Exit& exit) {
  const auto says = [&](std::string_view words) {
    return exit.last_words.find(words) != std::string::npos;
  };
  if (!says("No module named 'streammill'") && !says("Unknown option: -P")) return;
  throw Error(ErrorCode::invalid_config,
              fmt("{} cannot import streammill. Install it there, or name another interpreter "
                  "with --python.",
                  in_quotes(python)));
}

std::filesystem::path find_code(const std::string& name) {
  const std::filesystem::path file = absolute(with_tilde_expanded(name.empty() ? "." : name));
  if (std::error_code ignored; !is_regular_file(file, ignored) || access(file.c_str(), R_OK) != 0) {
    throw Error(
        ErrorCode::invalid_argument,
        fmt("there is no file {} to read. Check the path and its permissions.", in_quotes(name)));
  }
  std::string mark(2, '\0');
  std::ifstream(file, std::ios::binary).read(mark.data(), std::ssize(mark));
  if (mark == "\xFF\xFE" || mark == "\xFE\xFF") {
    throw Error(ErrorCode::invalid_argument,
                fmt("{} is in UTF-16, which neither Python nor a shell reads. Save it as UTF-8.",
                    in_quotes(name)));
  }
  // Not normalised unless that is harmless: after a link, ".." leads elsewhere.
  std::error_code ignored;
  return equivalent(file, file.lexically_normal(), ignored) ? file.lexically_normal() : file;
}

}  // namespace streammill::jobs

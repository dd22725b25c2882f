#include "config/home.h"

#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "base/error.h"
#include "base/text.h"

namespace streammill {
namespace {

std::filesystem::path user_folder() {
  if (const char* home = std::getenv("HOME"); home != nullptr && *home != '\0') return home;
  passwd user{};
  passwd* found = nullptr;
  std::array<char, 4096> strings{};
  getpwuid_r(getuid(), &user, strings.data(), strings.size(), &found);
  if (found == nullptr) {
    throw Error(ErrorCode::invalid_config,
                "this user has no home folder. Set STREAMMILL_HOME to a folder of your own.");
  }
  return found->pw_dir;
}

}  // namespace

std::filesystem::path home_folder() {
  const char* chosen = std::getenv("STREAMMILL_HOME");
  const std::filesystem::path home = absolute(
      with_tilde_expanded(chosen != nullptr && *chosen != '\0' ? chosen : "~/.streammill"));
  return home.has_filename() ? home : home.parent_path();
}

void create_home_folder(const std::filesystem::path& home) {
  std::error_code error;
  create_directories(home.parent_path(), error);
  if (!error && mkdir(home.c_str(), S_IRWXU) != 0) {
    // One that holds other things may be shared on purpose, and our files are private anyway.
    if (is_directory(home, error) && is_empty(home, error)) chmod(home.c_str(), S_IRWXU);
  }
  if (!is_directory(home, error)) {
    throw Error(ErrorCode::io,
                fmt("cannot create the folder {}. Set STREAMMILL_HOME to one that you can write.",
                    in_quotes(home.native())));
  }
}

std::filesystem::path with_tilde_expanded(std::string_view path) {
  return path.starts_with("~/") ? user_folder() / path.substr(2) : std::filesystem::path(path);
}

}  // namespace streammill

// The home folder's files, before anything in them is believed.
#include <sys/stat.h>
#include <unistd.h>

#include "base/shell_word.h"
#include "base/text.h"
#include "config/home_layout.h"
#include "doctor/checks.h"
#include "engine/disk_space.h"

namespace streammill::doctor {
namespace {

namespace fs = std::filesystem;

constexpr mode_t for_others = S_IRWXG | S_IRWXO;

Finding fault(const fs::path& path, Status status, std::string detail, std::string remedy) {
  return {.check = "home",
          .subject = path,
          .status = status,
          .detail = std::move(detail),
          .remedy = std::move(remedy)};
}

std::optional<Finding> check_access(const fs::path& path) {
  struct stat facts{};
  if (stat(path.c_str(), &facts) != 0) return std::nullopt;
  const bool is_folder = S_ISDIR(facts.st_mode);
  // The key may be kept read-only.
  const int needed = R_OK | (is_folder ? X_OK : 0) | (path.filename() == in_home::key ? 0 : W_OK);
  const bool usable = access(path.c_str(), needed) == 0;
  if (facts.st_uid != geteuid()) {
    return fault(path, usable ? Status::warning : Status::error,
                 fmt("it belongs to user {}, and this is user {}.", facts.st_uid, geteuid()),
                 fmt("Run streammill as its owner, or take it over with `sudo chown -R {} {}`.",
                     geteuid(), shell_word(path.native())));
  }
  if (usable) return std::nullopt;
  return fault(path, Status::error, "this user cannot read and write it.",
               fmt("Run `chmod u+rwX {}`, and check that its disk is not mounted read-only.",
                   shell_word(path.native())));
}

mode_t mode_of(const fs::path& path) {
  struct stat facts{};
  return stat(path.c_str(), &facts) == 0 ? facts.st_mode & ALLPERMS : 0;
}

Findings check_privacy(const fs::path& home) {
  Findings found;
  const mode_t folder_mode = mode_of(home);
  for (const fs::path& path : {home, home / in_home::store, home / in_home::key}) {
    const mode_t mode = mode_of(path);
    if ((mode & for_others) == 0) continue;
    // Who can write the folder can swap the store, and so have the server run their code.
    const bool exposed =
        (folder_mode & (path == home ? S_IWGRP | S_IWOTH : S_IXGRP | S_IXOTH)) != 0;
    found.push_back(fault(path, exposed ? Status::error : Status::warning,
                          fmt("its mode is {:o}, which admits other users.", mode),
                          fmt("Run `chmod go= {}`.", shell_word(path.native()))));
  }
  return found;
}

Finding check_absent(const fs::path& home) {
  const fs::path above = nearest_existing(home);
  if (above != home && is_directory(above) && access(above.c_str(), W_OK | X_OK) == 0) {
    return fault(home, Status::ok, "it is made when something is first saved.", "");
  }
  return fault(home, Status::error,
               fmt("it cannot be made, as {} is no folder that this user can write.",
                   in_quotes(above.native())),
               "Set STREAMMILL_HOME to a folder of your own.");
}

}  // namespace

Findings check_folder(const fs::path& home) {
  std::error_code ignored;
  if (!is_directory(home, ignored)) return {check_absent(home)};
  Findings found = check_privacy(home);
  if (const std::optional<Finding> denied = check_access(home)) {
    found.push_back(*denied);
    return found;
  }
  for (const std::string_view name :
       {in_home::store, in_home::key, in_home::server, in_home::functions, in_home::jobs,
        in_home::lake, in_home::catalog}) {
    if (const std::optional<Finding> denied = check_access(home / name)) found.push_back(*denied);
  }
  if (found.empty()) found.push_back(fault(home, Status::ok, "only this user can use it.", ""));
  return found;
}

Findings check_store(const fs::path& home, Duration patience) {
  const fs::path file = home / in_home::store;
  Finding finding{.check = "store", .detail = "nothing has been saved yet."};
  if (std::error_code denied; !exists(file, denied) && !denied) return {finding};

  Sqlite database(file, patience);
  const std::size_t format = std::stoul(database.run("pragma user_version").at(0).at(0));
  const auto migrations = store_migrations();
  // Told of no later format, it migrates nothing, yet refuses what is newer or not ours.
  Store store(home, Store::Access::reading, migrations.first(std::min(format, migrations.size())));
  if (const std::string verdict = store.run("pragma integrity_check(1)").at(0).at(0);
      verdict != "ok") {
    return {
        failure("store", "",
                fmt("{} is damaged: {}.", in_quotes(file.native()), split(verdict, '\n').back()),
                "Restore it from a backup, or move it away to start afresh.")};
  }
  finding.detail = fmt("it is sound, and has format {}.", format);
  if (format < migrations.size()) {
    finding.status = Status::warning;
    finding.detail = fmt("it has format {}, and this version uses {}.", format, migrations.size());
    finding.remedy =
        "Stop any older server, then run `streammill profile list`, which migrates it. Older "
        "versions cannot open it after that.";
  }
  return {finding};
}

}  // namespace streammill::doctor

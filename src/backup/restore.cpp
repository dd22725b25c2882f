#include "backup/restore.h"

#include <fcntl.h>

#include <algorithm>
#include <cstdio>
#include <iterator>
#include <set>

#include "backup/archive.h"
#include "backup/rehoming.h"
#include "base/bytes.h"
#include "base/text.h"
#include "config/home.h"
#include "config/home_layout.h"
#include "config/secrets.h"
#include "jobs/files.h"
#include "jobs/server.h"

namespace streammill::backup {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

/// Within the home folder, which may be a file system of its own, so that files move by renaming.
/// Only the holder of the server's lock uses it.
class Draft {
 public:
  explicit Draft(const fs::path& home) : path_(home / ".restoring") { jobs::discard(path_); }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  Draft(Draft&&) = delete;
  Draft& operator=(Draft&&) = delete;
  ~Draft() { jobs::discard(path_); }

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

[[noreturn]] void refuse_in_use(const fs::path& home, std::string_view user) {
  throw Error(ErrorCode::invalid_config,
              fmt("{} is running from {}, so nothing was restored. Stop it, or set "
                  "STREAMMILL_HOME to another folder.",
                  user, in_quotes(home.native())));
}

void require_no_child(const fs::path& home) {
  for (const std::string_view kind : {in_home::functions, in_home::jobs}) {
    std::error_code missing;
    for (const auto& entry : fs::directory_iterator(home / kind, missing)) {
      if (entry.is_directory() && jobs::is_locked(entry.path())) {
        refuse_in_use(home, kind == in_home::jobs ? "a job" : "a function");
      }
    }
  }
}

/// SQLite would apply an old database's journal to the new one.
void add_database(Names& names, std::string_view database) {
  for (const std::string_view suffix : {"-journal", "-wal", "-shm", ""}) {
    names.push_back(fmt("{}{}", database, suffix));
  }
}

/// A catalog elsewhere may keep files in the lake, and those are not in the backup.
bool joins_lake(const Contents& contents) {
  return !contents.tables.empty() && !contents.other_catalog.empty();
}

/// What a backup takes the place of. A key or a lake that it does not hold stays.
Names names_replaced_by(const Contents& contents) {
  Names names{std::string(in_home::functions), std::string(in_home::jobs)};
  if (contents.holds_key) names.emplace_back(in_home::key);
  if (joins_lake(contents)) {
    add_database(names, in_home::catalog);
  } else if (!contents.tables.empty()) {
    names.emplace_back(in_home::lake);
  }
  add_database(names, in_home::store);
  return names;
}

Names found_in(const fs::path& folder, Names names) {
  std::erase_if(names,
                [&](const std::string& name) { return !exists(symlink_status(folder / name)); });
  return names;
}

Names names_to_install(const fs::path& draft, const Contents& contents) {
  Names names;
  if (joins_lake(contents)) {
    for (const auto& space : fs::directory_iterator(draft / in_home::lake)) {
      if (!space.is_directory()) continue;
      for (const auto& table : fs::directory_iterator(space)) {
        names.push_back(table.path().lexically_relative(draft));
      }
    }
  }
  std::ranges::copy(found_in(draft, names_replaced_by(contents)), std::back_inserter(names));
  return names;
}

Names in_the_way(const fs::path& home, const Contents& contents, const RestoreOptions& options) {
  Names names = found_in(home, names_replaced_by(contents));
  if (names.empty() || options.replace) return names;
  throw Error(ErrorCode::invalid_config,
              fmt("{} already has {}, so nothing was restored. Add --replace to set that aside, or "
                  "set STREAMMILL_HOME to another folder.",
                  in_quotes(home.native()), join(names, ", ")));
}

void require_room(const fs::path& home, std::uint64_t bytes) {
  const std::uintmax_t available = space(home).available;
  if (bytes <= available) return;
  throw Error(ErrorCode::io,
              fmt("the backup needs {}, and {} has {} free, so nothing was "
                  "restored. Free some disk space.",
                  format_bytes(bytes), in_quotes(home.native()), format_bytes(available)));
}

void sync_path(const fs::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file || (fsync(file.number()) != 0 && errno != EINVAL)) jobs::fail_to("write", path);
}

void sync_tree(const fs::path& path, Call& call) {
  call.check();
  if (is_directory(path)) {
    for (const auto& entry : fs::directory_iterator(path)) sync_tree(entry.path(), call);
  }
  sync_path(path);
}

fs::path new_folder_aside(const fs::path& home) {
  const std::string name =
      fmt("replaced-{:%Y%m%dT%H%M%S}Z", std::chrono::floor<std::chrono::seconds>(wall_clock_now()));
  fs::path folder = home / name;
  for (int number = 2; exists(folder); ++number) folder = home / fmt("{}-{}", name, number);
  jobs::make_private_folder(folder);
  return folder;
}

/// Renames all of them, or none.
void move_all(const std::vector<std::pair<fs::path, fs::path>>& moves) {
  for (auto next = moves.begin(); next != moves.end(); ++next) {
    if (std::rename(next->first.c_str(), next->second.c_str()) == 0) continue;
    const int cause = errno;
    for (auto done = next; done != moves.begin();) {
      --done;
      std::error_code ignored;
      rename(done->second, done->first, ignored);
    }
    errno = cause;
    jobs::fail_to("move", next->first);
  }
}

/// Returns a sentence on what was set aside, or "".
std::string install(const fs::path& draft, const Names& ours, const fs::path& home,
                    const Names& theirs) {
  const fs::path aside = theirs.empty() ? fs::path() : new_folder_aside(home);
  std::vector<std::pair<fs::path, fs::path>> moves;
  for (const std::string& name : theirs) moves.emplace_back(home / name, aside / name);
  for (const std::string& name : ours) moves.emplace_back(draft / name, home / name);
  std::set<fs::path> folders{home};
  for (const auto& [from, to] : moves) folders.insert(to.parent_path());
  for (const fs::path& folder : folders) jobs::make_private_folder(folder);
  move_all(moves);
  for (const fs::path& folder : folders) sync_path(folder);
  if (theirs.empty()) return "";
  return fmt("The former {} went to {}. Delete that folder once you no longer need it.",
             join(theirs, ", "), printable(aside.native()));
}

/// "" if they can all be read.
std::string note_on_secrets(const fs::path& home) {
  Store store(home, Store::Access::reading);
  try {
    for (const SecretInfo& secret : list_secrets(store)) find_secret(store, secret.name);
    return "";
  } catch (const Error&) {
    return fmt("The secrets cannot be read until their key is at {}.",
               printable((home / in_home::key).native()));
  }
}

}  // namespace

Contents check_backup(const fs::path& file, Call& call) {
  return Contents::parse(read_archive(file, {}, call).contents, file);
}

Restored restore(const fs::path& file, const fs::path& home, const RestoreOptions& options,
                 Call& call) {
  // Said at once, as reading may take long.
  if (jobs::find_server(home)) refuse_in_use(home, "a server");
  const ArchiveRead checked = read_archive(file, {}, call);
  Restored restored{.contents = Contents::parse(checked.contents, file)};
  const Contents& contents = restored.contents;
  in_the_way(home, contents, options);

  create_home_folder(home);
  const std::optional<Descriptor> lock = jobs::try_lock(home / in_home::server);
  if (!lock) refuse_in_use(home, "a server or another restore");
  require_no_child(home);
  const Draft draft(home);
  require_room(home, checked.bytes);
  if (read_archive(file, draft.path(), call).contents != checked.contents) {
    refuse_damaged(file, "it changed while it was being read");
  }
  restored.notes = rehome(draft.path(), contents, home, call);
  const Names ours = names_to_install(draft.path(), contents);
  for (const std::string& name : ours) sync_tree(draft.path() / name, call);

  require_no_child(home);
  restored.notes.push_back(install(draft.path(), ours, home, in_the_way(home, contents, options)));
  restored.notes.push_back(note_on_secrets(home));
  std::erase(restored.notes, "");
  return restored;
}

}  // namespace streammill::backup

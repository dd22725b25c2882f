#include "backup/backup.h"

#include <algorithm>
#include <array>

#include "backup/table_copier.h"
#include "base/text.h"
#include "base/version.h"
#include "config/home_layout.h"
#include "config/saved_catalog.h"
#include "config/secrets.h"
#include "engine/remote_access.h"
#include "jobs/files.h"
#include "jobs/functions.h"
#include "jobs/job.h"
#include "lake/local_store.h"
#include "lake/routing_store.h"
#include "lake/s3_store.h"

namespace streammill::backup {
namespace {

namespace fs = std::filesystem;

constexpr int max_rounds = 30;

/// Writers wait for it, and so it is of one moment.
void copy_database(const fs::path& file, const fs::path& copy) {
  Sqlite(file).run("vacuum into ?", {copy.native()});
}

bool is_ours(const std::string& name) {
  constexpr auto known = std::to_array(
      {in_home::key, in_home::lake, in_home::functions, in_home::jobs, in_home::server});
  return name.starts_with(in_home::store) || name.starts_with('.') ||
         std::ranges::count(known, name) > 0;
}

std::string other_catalog(const CatalogSettings& settings, const fs::path& home) {
  const auto found = settings.find("uri");
  if (found == settings.end()) return "";
  const std::string& uri = found->second;
  std::error_code missing;
  const bool is_own = uri.starts_with(sqlite_uri_prefix) &&
                      weakly_canonical(fs::path(uri.substr(sqlite_uri_prefix.size())), missing) ==
                          weakly_canonical(home / in_home::catalog, missing);
  return is_own ? "" : uri;
}

/// One try at a backup. It fails if something that it needs is deleted meanwhile, and the next adds
/// only the files that the archive still lacks.
class Round {
 public:
  Round(const fs::path& home, ArchiveWriter& archive)
      : home_(home),
        archive_(&archive),
        contents_{.version = std::string(version()), .made = wall_clock_now(), .home = home} {
    if (!exists(home / in_home::store)) return;
    copy_database(home / in_home::store, copy_of(in_home::store));
    contents_.store_format =
        std::stoll(Sqlite(copy_of(in_home::store)).run("pragma user_version").at(0).at(0));
    // Reading may migrate it, and the version that wrote the store must be able to restore it.
    const fs::path readable = scratch_.path() / "readable";
    create_directory(readable);
    copy_file(copy_of(in_home::store), readable / in_home::store);
    Store store(readable, Store::Access::reading);
    functions_ = jobs::list_functions(store);
    jobs_ = jobs::list_jobs(store);
    settings_ = load_catalog_settings(store);
    contents_.secrets = std::ssize(list_secrets(store));
    contents_.other_catalog = other_catalog(settings_, home);
  }

  bool add_code() {
    for (const jobs::Function& function : functions_) {
      add_folder(function.folder({}));
      if (archive_->has(function.folder({}) / function.definition.copy)) continue;
      contents_.gaps.push_back(
          fmt("It lacks the code of the function {}. Register that again.", function.label()));
    }
    for (const jobs::Job& job : jobs_) {
      const fs::path file = job.definition.file;
      const fs::path name = job.folder({}) / job_file_folder / file.filename();
      if (!is_entry_name(name.native()) || !archive_->add_file(name, file)) {
        contents_.gaps.push_back(
            fmt("It lacks {}, the file of the job {}. Put that back, or "
                "remove the job.",
                file.native(), job.name));
      }
      add_folder(job.folder({}));
    }
    return std::ranges::all_of(
        functions_, [this](const jobs::Function& function) { return has_same_code(function); });
  }

  bool add_tables(TableCopier& copier, Call& call) {
    if (!exists(home_ / in_home::catalog)) return true;
    const lake::AccessSource access = [&] { return remote_access(settings_, home_); };
    const auto files = lake::routing_store(lake::local_store(),
                                           lake::s3_store(lake::fixed_storage_access(access)));
    copy_database(home_ / in_home::catalog, copy_of(in_home::catalog));
    return copier.copy(copy_of(in_home::catalog), files, contents_, call);
  }

  Contents finish(const BackupOptions& options) {
    archive_->add_file(std::string(in_home::store), copy_of(in_home::store));
    if (!contents_.tables.empty()) {
      archive_->add_file(std::string(in_home::catalog), copy_of(in_home::catalog));
    }
    contents_.leaves_tables_out = !options.with_tables;
    contents_.holds_key =
        options.with_key && archive_->add_file(std::string(in_home::key), home_ / in_home::key);
    for (const auto& entry : fs::directory_iterator(home_)) {
      if (!is_ours(entry.path().filename())) contents_.strays.push_back(entry.path().filename());
    }
    std::ranges::sort(contents_.strays);
    archive_->add("README.txt",
                  fmt("{}\n\nRestore it with `streammill restore FILE`, as its tables name files "
                      "by their old paths.\n",
                      join(contents_.sentences(), "\n")));
    archive_->add(std::string(contents_entry), contents_.text());
    archive_->finish();
    return contents_;
  }

 private:
  [[nodiscard]] fs::path copy_of(std::string_view database) const {
    return scratch_.path() / fs::path(database).filename();
  }

  /// `folder` is a path from the home folder. What goes from it meanwhile is passed over.
  void add_folder(const fs::path& folder) {
    std::error_code error;
    for (fs::directory_iterator entry(home_ / folder, error), end; !error && entry != end;
         entry.increment(error)) {
      const fs::path name = folder / entry->path().filename();
      std::error_code gone;
      if (is_directory(entry->symlink_status(gone))) {
        if (name.filename() != "__pycache__") add_folder(name);
      } else if (is_entry_name(name.native())) {
        archive_->add_file(name, entry->path());
      }
    }
    if (error && error.value() != ENOENT) {
      errno = error.value();
      jobs::fail_to("read", home_ / folder);
    }
  }

  /// A function's code is deleted only after the store has stopped naming it.
  [[nodiscard]] bool has_same_code(const jobs::Function& function) const {
    return !Sqlite(home_ / in_home::store)
                .run("select 1 from functions where id = ? and definition ->> 'copy' = ?",
                     {function.id, function.definition.copy})
                .empty();
  }

  fs::path home_;
  ArchiveWriter* archive_;
  jobs::ScratchFolder scratch_;
  Contents contents_;
  std::vector<jobs::Function> functions_;
  std::vector<jobs::Job> jobs_;
  CatalogSettings settings_;
};

}  // namespace

Contents back_up(const fs::path& home, const BackupOptions& options, ArchiveWriter& archive,
                 Call& call) {
  if (!exists(home / in_home::store) && !exists(home / in_home::catalog)) {
    throw Error(
        ErrorCode::invalid_config,
        fmt("there is nothing to back up in {}. Check STREAMMILL_HOME.", in_quotes(home.native())));
  }
  TableCopier copier(archive);
  for (int tries = 0; tries < max_rounds; ++tries) {
    Round round(home, archive);
    if (round.add_code() && (!options.with_tables || round.add_tables(copier, call))) {
      return round.finish(options);
    }
  }
  throw Error(ErrorCode::commit_conflict,
              fmt("files were deleted before they could be copied in each of {} tries, so no "
                  "backup was made. Try again when fewer tables or functions are being changed.",
                  max_rounds));
}

}  // namespace streammill::backup

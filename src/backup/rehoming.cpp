#include "backup/rehoming.h"

#include <unistd.h>

#include <nlohmann/json.hpp>
#include <optional>

#include "base/text.h"
#include "config/home_layout.h"
#include "config/saved_catalog.h"
#include "jobs/files.h"
#include "jobs/functions.h"
#include "jobs/job.h"
#include "jobs/python.h"
#include "jobs/stored.h"
#include "lake/file_names.h"
#include "lake/local_store.h"
#include "lake/metadata_files.h"
#include "lake/relocation.h"

namespace streammill::backup {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

bool is_within(const fs::path& path, const fs::path& folder) {
  const fs::path rest = path.lexically_normal().lexically_relative(folder.lexically_normal());
  return !rest.empty() && *rest.begin() != "..";
}

class Rehomer {
 public:
  Rehomer(fs::path draft, const Contents& contents, fs::path home)
      : draft_(std::move(draft)), contents_(&contents), home_(std::move(home)) {}

  std::vector<std::string> run(Call& call) {
    if (!contents_->tables.empty()) move_tables(call);
    if (!exists(draft_ / in_home::store)) return notes_;
    Store store(draft_, Store::Access::writing);
    move_catalog_settings(store);
    for (const jobs::Function& function : jobs::list_functions(store)) {
      amend(store, "functions", function.id,
            with_python_here(function.definition.python, "function " + function.label()));
    }
    for (const jobs::Job& job : jobs::list_jobs(store)) {
      amend(store, "jobs", job.id, with_python_here(job.definition.python, "job " + job.name));
      amend(store, "jobs", job.id, with_file_here(job));
    }
    store.commit();
    return notes_;
  }

 private:
  void move_tables(Call& call) {
    Sqlite catalog(draft_ / in_home::catalog);
    Sqlite::Transaction transaction(catalog, Store::Access::writing);
    catalog.run(
        "update iceberg_tables set metadata_location = null, previous_metadata_location = null");
    for (const Contents::Table& table : contents_->tables) {
      catalog.run(
          "update iceberg_tables set metadata_location = ? "
          "where catalog_name = ? and table_namespace = ? and table_name = ?",
          {move_table(table, call), table.catalog, table.space, table.name});
    }
    // The gaps, and where other engines would put a namespace's new tables.
    catalog.run("delete from iceberg_tables where metadata_location is null");
    if (!catalog.run("select 1 from pragma_table_info('iceberg_namespace_properties')").empty()) {
      catalog.run(
          "update or replace iceberg_namespace_properties set property_key = 'exists', "
          "property_value = 'true' where property_key = 'location'");
    }
    transaction.commit();
  }

  /// Returns its metadata file.
  std::string move_table(const Contents::Table& table, Call& call) {
    const lake::TableName name{.levels = split(table.space, '.'), .name = table.name};
    const fs::path copy = draft_ / table.folder;
    const lake::Metadata original =
        lake::read_metadata(*lake::local_store(), copy / table_metadata_entry, call);
    const fs::path folder = lake::new_table_location(in_home::lake, name);
    if (!is_within(lake::plain_spelling(original.location), contents_->home)) {
      notes_.push_back(fmt("The table {} is now in the home folder. What {} holds was left alone.",
                           printable(name.text()), printable(original.location)));
    }
    return relocate(
        name, original,
        {.copy = copy, .folder = draft_ / folder, .location = lake::local_location(home_ / folder)},
        call);
  }

  /// Nothing for a path outside the old home folder.
  [[nodiscard]] std::optional<fs::path> moved(const fs::path& path) const {
    if (!is_within(path, contents_->home)) return std::nullopt;
    const fs::path rest =
        path.lexically_normal().lexically_relative(fs::path(contents_->home).lexically_normal());
    return rest == "." ? home_ : home_ / rest;
  }

  void move_catalog_settings(Store& store) {
    const CatalogSettings settings = load_catalog_settings(store);
    if (!contents_->other_catalog.empty()) {
      notes_.push_back(fmt("It uses the catalog at {}, so it shares its tables with the original.",
                           printable(contents_->other_catalog)));
      return;
    }
    store.run("delete from catalog_settings where name = 'uri'");
    const auto warehouse = settings.find("warehouse");
    if (warehouse == settings.end()) return;
    if (const auto folder = moved(lake::plain_spelling(warehouse->second))) {
      store.run("update catalog_settings set value = ? where name = 'warehouse'",
                {folder->native()});
    } else {
      notes_.push_back(fmt("New tables still go to {}.", printable(warehouse->second)));
    }
  }

  static void amend(Store& store, std::string_view table, std::int64_t id, const Json& changes) {
    if (changes.empty()) return;
    store.run(fmt("update {} set definition = json_patch(definition, ?) where id = ?", table),
              {jobs::stored_text(changes), id});
  }

  Json with_python_here(const std::string& python, const std::string& user) {
    if (python.empty() || access(python.c_str(), X_OK) == 0) return {};
    const std::string lack = fmt("There is no {} here", printable(python));
    try {
      const std::string found = jobs::find_python("");
      notes_.push_back(fmt("{}, so the {} will use {}.", lack, printable(user), printable(found)));
      return {{"python", found}, {"environment", jobs::search_paths()}};
    } catch (const Error&) {
      notes_.push_back(fmt("{}, and the {} needs it.", lack, printable(user)));
      return {};
    }
  }

  /// A file that is still in its place may have been edited since, and is the user's to keep.
  Json with_file_here(const jobs::Job& job) {
    const auto is_usable = [this](const fs::path& path) {
      std::error_code denied;
      return exists(path, denied) && !is_within(path, fs::path(contents_->home) / in_home::jobs);
    };
    const fs::path file = job.definition.file;
    const fs::path copy = job.folder({}) / job_file_folder / file.filename();
    if (is_usable(file) || !exists(draft_ / copy)) {
      jobs::discard(draft_ / copy.parent_path());
      return {};
    }
    notes_.push_back(fmt("The job {} will run the backup's copy of its file, {}.",
                         printable(job.name), printable((home_ / copy).native())));
    Json changes{{"file", (home_ / copy).native()}};
    if (!is_usable(job.definition.folder))
      changes["folder"] = (home_ / copy.parent_path()).native();
    return changes;
  }

  fs::path draft_;
  const Contents* contents_;
  fs::path home_;
  std::vector<std::string> notes_;
};

}  // namespace

std::vector<std::string> rehome(const fs::path& draft, const Contents& contents,
                                const fs::path& home, Call& call) {
  return Rehomer(draft, contents, home).run(call);
}

}  // namespace streammill::backup

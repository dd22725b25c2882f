// What lies beyond the home folder: clusters, the catalog and the tables' files.
#include <arrow/buffer.h>
#include <unistd.h>

#include "base/text.h"
#include "doctor/checks.h"
#include "engine/catalog_setup.h"
#include "engine/disk_space.h"
#include "engine/lake_access.h"
#include "engine/profile_check.h"
#include "engine/remote_profiles.h"
#include "lake/local_store.h"

namespace streammill::doctor {
namespace {

Findings check_warehouse(lake::FileStore& files, const std::string& warehouse, Call& call) {
  Finding finding{.check = "catalog", .subject = "warehouse"};
  const std::optional<std::filesystem::path> folder = lake::local_path(warehouse);
  // Writing would make the folder.
  if (const auto above = nearest_existing(folder.value_or("/")); folder && above != *folder) {
    if (!is_directory(above) || access(above.c_str(), W_OK | X_OK) != 0) {
      return {failure("catalog", "warehouse",
                      fmt("it cannot be made, as {} is no folder that this user can write.",
                          in_quotes(above.native())),
                      "Mend that, or choose another with `streammill catalog set`.")};
    }
    finding.detail = fmt("{} is made with the first table.", folder->native());
  } else {
    finding.detail = settings::try_warehouse(files, warehouse, call) + ".";
  }
  return {finding};
}

void open_table(const lake::Lake& opened, const lake::TableName& name, Call& call) {
  const lake::MetadataPointer table = opened.catalog->load(name, nullptr, call);
  if (table && table->head()) opened.files->read(table->head()->manifest_list, std::nullopt, call);
}

Findings check_tables(const lake::Lake& opened, std::span<const lake::TableName> names,
                      Call& call) {
  Findings found;
  std::int64_t sound = 0;
  for (; !names.empty() && !call.expired(); names = names.subspan(1)) {
    const Findings faults = guarded("table", names.front().text(), [&] {
      open_table(opened, names.front(), call);
      ++sound;
      return Findings{};
    });
    // Running out of time is no fault of this table's.
    if (!faults.empty() && call.expired()) break;
    found.insert(found.end(), faults.begin(), faults.end());
  }
  if (!names.empty()) {
    found.push_back({.check = "table",
                     .status = Status::warning,
                     .detail = fmt("time ran out with {} left to open, from {} on.",
                                   counted(std::ssize(names), "table"), names.front().text()),
                     .remedy = "Allow more with --timeout."});
  }
  if (sound > 0) {
    found.push_back({.check = "table", .detail = fmt("opened {}.", counted(sound, "table"))});
  }
  return found;
}

}  // namespace

Findings check_connection(const std::string& profile, Call& call) {
  Profile saved = settings::load_profile(profile);
  // Trying it would create them.
  saved.fields.erase("bootstrap_topics");
  const ProfileCheck check = check_profile(saved, std::nullopt, call);
  Findings found;
  std::string rights;
  for (const CheckedStep& step : check.steps) {
    if (step.name == "authorisation") rights = step.detail;
    if (step.status != "failed") continue;
    found.push_back(failure("profile", profile,
                            fmt("the {} step failed: {}", step.name, step.detail),
                            fmt("See each step with `streammill profile test {}`.", profile)));
  }
  if (!found.empty()) return found;
  return {{.check = "profile",
           .subject = profile,
           .detail = fmt("it reaches {}, and {}.", saved.address(), rights)}};
}

Findings check_remote_profiles(Call& call) {
  const std::string offered = counted(std::ssize(available_profiles(call)), "profile");
  return {
      {.check = "profile",
       .subject = "STREAMMILL_URL",
       .detail = fmt("{} offers {}, in place of this machine's.", remote_server_url(), offered)}};
}

Findings check_lake(Call& call) {
  const CatalogSettings current = settings::current_catalog();
  const lake::Lake opened = open_lake();
  const std::vector<lake::TableName> names = opened.catalog->tables(call);
  Findings found{
      {.check = "catalog",
       .detail = fmt("{} has {}.", current.at("uri"), counted(std::ssize(names), "table"))}};
  // A REST catalog chooses each table's place itself, and gives keys for just that place.
  if (current.at("type") == "sql") {
    found.push_back(guarded("catalog", "warehouse", [&] {
                      return check_warehouse(*opened.files, current.at("warehouse"), call);
                    }).front());
  }
  const Findings tables = check_tables(opened, names, call);
  found.insert(found.end(), tables.begin(), tables.end());
  return found;
}

}  // namespace streammill::doctor

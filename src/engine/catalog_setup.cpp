#include "engine/catalog_setup.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <functional>

#include "base/small_file.h"
#include "base/text.h"
#include "config/home.h"
#include "config/home_layout.h"
#include "config/saved_catalog.h"
#include "config/secret_fields.h"
#include "engine/lake_access.h"
#include "engine/remote_access.h"
#include "lake/local_store.h"

namespace streammill::settings {
namespace {

/// A REST catalog says where each table goes, and may give keys for just that place. "" if no table
/// has a file yet.
std::string try_a_table(const lake::Lake& opened, std::span<const lake::TableName> names,
                        Call& call) {
  constexpr std::size_t most_tried = 10;
  for (const lake::TableName& name : names.first(std::min(names.size(), most_tried))) {
    const lake::MetadataPointer table = opened.catalog->load(name, nullptr, call);
    if (!table || !table->head()) continue;
    opened.files->read(table->head()->manifest_list, std::nullopt, call);
    return fmt("read a file of {}", in_quotes(name.text()));
  }
  return "";
}

}  // namespace

CatalogSettings read_catalog_file(const std::filesystem::path& file) {
  const std::filesystem::path path = with_tilde_expanded(file.native());
  return parse_catalog_settings(read_small_file(path, max_profile_bytes, "the settings file"),
                                path);
}

Saved set_catalog(const CatalogSettings& given) {
  Store store(home_folder(), Store::Access::writing);
  Saved saved{.moved = save_catalog_settings(store, given)};
  saved.warnings = missing_secret_warnings(store, given);
  store.commit();
  return saved;
}

bool reset_catalog() {
  if (Store store(home_folder(), Store::Access::reading); load_catalog_settings(store).empty()) {
    return false;
  }
  set_catalog({});
  return true;
}

CatalogSettings current_catalog() {
  Store store(home_folder(), Store::Access::reading);
  CatalogSettings current = load_catalog_settings(store);
  if (current.emplace("type", "sql").first->second == "sql") {
    const std::filesystem::path folder = store.home() / in_home::lake;
    current.emplace("name", "streammill");
    current.emplace("uri",
                    fmt("{}{}", sqlite_uri_prefix, (store.home() / in_home::catalog).native()));
    std::string& warehouse = current.emplace("warehouse", folder).first->second;
    if (warehouse.starts_with('/')) warehouse = lake::local_location(warehouse);
  }
  return current;
}

std::string try_warehouse(lake::FileStore& files, const std::string& warehouse, Call& call) {
  const std::string probe =
      fmt("{}/streammill-test-{}", lake::without_end_slashes(warehouse), lake::new_uuid());
  files.write(probe, "test", call);
  try {
    files.read(probe, std::nullopt, call);
  } catch (const Error&) {
    files.remove(probe, call);
    throw;
  }
  files.remove(probe, call);
  return fmt("wrote, read and removed a file in {}", printable(warehouse));
}

ProfileCheck check_catalog(Call& call) {
  ProfileCheck check;
  const auto step = [&](const std::string& name, const std::function<std::string()>& attempt) {
    CheckedStep& result = check.steps.emplace_back(name, "not tried");
    if (check.failure) return;
    try {
      result.detail = attempt();
      if (!result.detail.empty()) result.status = "ok";
    } catch (const Error& error) {
      if (error.code() == ErrorCode::cancelled) throw;
      result = {.name = name, .status = "failed", .detail = error.what()};
      check.failure.emplace(error.code(), fmt("{}: {}", name, error.what()));
    }
  };
  CatalogSettings current;
  lake::Lake opened;
  std::vector<lake::TableName> names;
  step("settings", [&] {
    current = current_catalog();
    remote_access(current, home_folder());
    opened = open_lake();
    return printable(current.at("uri"));
  });
  step("catalog", [&] {
    names = opened.catalog->tables(call);
    return counted(std::ssize(names), "table");
  });
  step("files", [&] {
    return current.at("type") == "sql" ? try_warehouse(*opened.files, current.at("warehouse"), call)
                                       : try_a_table(opened, names, call);
  });
  return check;
}

}  // namespace streammill::settings

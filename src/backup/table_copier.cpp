#include "backup/table_copier.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>
#include <vector>

#include "base/text.h"
#include "config/sqlite.h"
#include "lake/file_names.h"
#include "lake/json_text.h"
#include "lake/metadata_files.h"
#include "lake/relocation.h"

namespace streammill::backup {
namespace {

struct Found {
  Contents::Table row;
  lake::TableName name;
  lake::MetadataPointer metadata;
};

/// The last column says whether it is a view, which only some catalogs can have.
std::vector<Sqlite::Row> rows_of(const std::filesystem::path& catalog) {
  Sqlite database(catalog);
  const auto columns = database.run("select lower(name) from pragma_table_info('iceberg_tables')");
  if (columns.empty()) return {};
  const bool has_views = std::ranges::count(columns, Sqlite::Row{"iceberg_type"}) > 0;
  return database.run(
      fmt("select catalog_name, table_namespace, table_name, metadata_location, {} "
          "from iceberg_tables order by 1, 2, 3",
          has_views ? "iceberg_type = 'VIEW'" : "0"));
}

}  // namespace

bool TableCopier::copy(const std::filesystem::path& catalog,
                       const std::shared_ptr<lake::FileStore>& files, Contents& contents,
                       Call& call) {
  std::set<std::string> misses;
  const auto attempt = [&](const lake::TableName& name, const std::function<void()>& work) {
    try {
      work();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::unsupported_table) throw;
      const bool is_missing = dynamic_cast<const lake::MissingFile*>(&error) != nullptr;
      if (is_missing && !misses_.contains(error.what())) misses.insert(error.what());
      contents.gaps.push_back(fmt("It lacks the table {}: {}", name.text(), error.what()));
    }
  };

  // All of these come first, as a busy writer soon deletes a metadata file.
  std::vector<Found> found;
  for (const Sqlite::Row& row : rows_of(catalog)) {
    const lake::TableName name{.levels = split(row[1], '.'), .name = row[2]};
    if (row[4] == "1") {
      contents.strays.push_back("view " + name.text());
      continue;
    }
    attempt(name, [&] {
      auto metadata = std::make_shared<lake::Metadata>(lake::read_metadata(*files, row[3], call));
      found.push_back({.row = {.catalog = row[0], .space = row[1], .name = row[2]},
                       .name = name,
                       .metadata = std::move(metadata)});
    });
  }
  for (Found& each : found) {
    lake::Table table({.files = files}, each.name, each.metadata);
    attempt(table.name(), [&] {
      each.row.folder = add_files(each.row.catalog, table, call);
      contents.tables.push_back(each.row);
    });
  }
  if (!misses.empty()) {
    misses_.merge(misses);
    return false;
  }
  for (const Found& each : found) {
    if (each.row.folder.empty()) continue;
    archive_->add(fmt("{}/{}", each.row.folder, table_metadata_entry),
                  lake::json_text(each.metadata->to_json()));
  }
  return true;
}

std::string TableCopier::add_files(const std::string& catalog, lake::Table& table, Call& call) {
  std::string& folder = folders_[{catalog, table.name(), table.metadata().location}];
  if (folder.empty()) folder = lake::new_table_location("tables", table.name());
  for (const lake::FileToCopy& file : files_to_copy(table, call)) {
    const std::string name = fmt("{}/{}", folder, path_in_copy(table.metadata(), file.location));
    if (archive_->has(name)) continue;
    try {
      const auto bytes = table.lake().files->read(file.location, std::nullopt, call);
      if (bytes->size() < file.bytes) throw lake::ShortFile(file.location);
      archive_->add(name, std::string_view(*bytes));
    } catch (const lake::MissingFile&) {
      if (file.is_needed) throw;
    }
  }
  return folder;
}

}  // namespace streammill::backup

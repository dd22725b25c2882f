#include "lake/purge.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <vector>

#include "lake/json_text.h"
#include "lake/maintenance/deletion_lists.h"
#include "lake/maintenance/references.h"

namespace streammill::lake {
namespace {

using nlohmann::json;

void add_statistics(const Metadata& table, std::vector<std::string>& files) {
  for (const char* name : {"statistics", "partition-statistics"}) {
    if (!table.rest || !table.rest->contains(name)) continue;
    for (const json& entry : table.rest->at(name)) {
      const auto path = entry.find("statistics-path");
      if (path != entry.end() && path->is_string()) files.push_back(path->get<std::string>());
    }
  }
}

bool is_metadata_of(const Table& table, const std::string& path, Call& call) {
  try {
    const auto bytes = table.lake().files->read(path, std::nullopt, call);
    const json document = parse_json(std::string_view(*bytes));
    const auto uuid = document.find("table-uuid");
    return uuid != document.end() && *uuid == table.metadata().uuid;
  } catch (const MissingFile&) {
    return false;
  }
}

/// Other engines leave behind the ones that have fallen out of the log.
void add_metadata_files(const Table& table, std::vector<std::string>& files, Call& call) {
  std::vector<std::string> logged = table.metadata().earlier_files();
  logged.push_back(table.metadata().file);
  files.insert(files.end(), logged.begin(), logged.end());
  for (const std::string& path :
       table.lake().files->list(table.metadata().location + "/metadata", call)) {
    if (path.ends_with(".metadata.json") && std::ranges::find(logged, path) == logged.end() &&
        is_metadata_of(table, path, call)) {
      files.push_back(path);
    }
  }
}

std::vector<std::string> own_files(Table& table, Call& call) {
  const Metadata& metadata = table.metadata();
  std::vector<std::string> files = files_of(table, metadata.snapshots, References(), call);
  for (const DeletionList& list : deletion_lists(table, call)) {
    const std::vector<std::string> expired = read_deletion_list(table, list.path, call);
    files.insert(files.end(), expired.begin(), expired.end());
    files.push_back(list.path);
  }
  add_statistics(metadata, files);
  add_metadata_files(table, files, call);
  std::set<std::string> seen;
  std::erase_if(files, [&](const std::string& path) {
    const auto within = path_within(metadata, path);
    return !within || !seen.insert(*within).second;
  });
  return files;
}

}  // namespace

std::int64_t purge(Table& table, Call& call) {
  table.refresh(call);
  std::vector<std::string> files;
  if (collects_garbage(table.metadata())) files = own_files(table, call);
  // Reading them took a while, in which the name may have passed to another table.
  table.refresh(call);
  // A table that someone has just renamed still needs its files.
  if (!table.lake().catalog->drop(table.name(), call)) return 0;
  for (const std::string& path : files) {
    call.check();
    table.lake().files->remove(path, call);
  }
  return std::ssize(files);
}

}  // namespace streammill::lake

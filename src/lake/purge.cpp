#include "lake/purge.h"

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "lake/maintenance/deletion_lists.h"
#include "lake/maintenance/references.h"
#include "lake/metadata_files.h"

namespace streammill::lake {
namespace {

/// Other engines leave behind the ones that have fallen out of the log.
void add_metadata_files(const Table& table, std::vector<std::string>& files, Call& call) {
  std::vector<std::string> logged = table.metadata().earlier_files();
  logged.push_back(table.metadata().file);
  files.insert(files.end(), logged.begin(), logged.end());
  for (const std::string& path :
       table.lake().files->list(table.metadata().location + "/metadata", call)) {
    if (path.ends_with(metadata_suffix) && !table.metadata().uuid.empty() &&
        std::ranges::find(logged, path) == logged.end() &&
        table_uuid_in(*table.lake().files, path, call) == table.metadata().uuid) {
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
  for (std::string& path : statistics_files(metadata)) files.push_back(std::move(path));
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

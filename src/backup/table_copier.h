#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <tuple>

#include "backup/archive.h"
#include "backup/contents.h"
#include "lake/table.h"

namespace streammill::backup {

/// Adds the tables of an SQLite catalog to an archive.
class TableCopier {
 public:
  explicit TableCopier(ArchiveWriter& archive) : archive_(&archive) {}

  /// `catalog` is a copy that nobody changes. Adds to the tables and the gaps of `contents`.
  /// Returns false if a file was gone, which a later copy of the catalog may no longer need. If it
  /// does, that table is damaged.
  bool copy(const std::filesystem::path& catalog, const std::shared_ptr<lake::FileStore>& files,
            Contents& contents, Call& call);

 private:
  /// Returns its folder.
  std::string add_files(const std::string& catalog, lake::Table& table, Call& call);

  ArchiveWriter* archive_;
  /// By a table's catalog, name and location.
  std::map<std::tuple<std::string, lake::TableName, std::string>, std::string> folders_;
  /// The errors about missing files so far.
  std::set<std::string> misses_;
};

}  // namespace streammill::backup

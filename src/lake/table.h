#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lake/catalog.h"
#include "lake/manifest.h"

namespace streammill::lake {

/// For each data file's path, the ascending positions that one delete file removes.
using Deletes = std::map<std::string, std::vector<std::int64_t>, std::less<>>;

/// The columns of a file of position deletes.
const Schema& position_delete_schema();

/// One table as it was when last loaded, and a bounded cache of its files that never change. Not
/// thread-safe.
class Table {
 public:
  Table(Lake lake, TableName name, MetadataPointer metadata);

  static std::optional<Table> find(const Lake& lake, const TableName& name, Call& call);
  /// Throws table_not_found, suggesting near names.
  static Table open(const Lake& lake, const TableName& name, Call& call);
  /// Gives the other's table if someone else has just made it.
  static Table create(const Lake& lake, const TableName& name, const Definition& definition,
                      Call& call);

  [[nodiscard]] const Lake& lake() const { return lake_; }
  [[nodiscard]] const TableName& name() const { return name_; }
  /// References into it last until the next refresh or commit, unless shared_metadata() is held.
  [[nodiscard]] const Metadata& metadata() const { return *metadata_; }
  [[nodiscard]] const MetadataPointer& shared_metadata() const { return metadata_; }

  /// Throws table_not_found if the table was dropped, even if another now has its name.
  void refresh(Call& call);
  /// One attempt, as Catalog::commit. lake/commit.h is for changes to rows.
  void update(const Update& update, Call& call);

  /// Throws unsupported_table unless streammill can add to it.
  void require_writable() const;

  std::shared_ptr<const std::vector<Manifest>> manifests(const Snapshot& snapshot, Call& call);
  std::shared_ptr<const std::vector<Entry>> entries(const Manifest& manifest, Call& call);
  std::shared_ptr<const Deletes> deletes(const DataFile& delete_file, Call& call);

  /// Spares reading back a file that was just written.
  void remember(const std::string& path, std::vector<Manifest> manifests) const;
  void remember(const std::string& path, std::vector<Entry> entries) const;
  void remember(const std::string& path, Deletes deletes) const;

  /// Places for files yet to be written.
  [[nodiscard]] std::string new_data_path() const;
  [[nodiscard]] std::string new_metadata_path(std::string_view suffix) const;

 private:
  struct Cache;

  Lake lake_;
  TableName name_;
  MetadataPointer metadata_;
  std::shared_ptr<Cache> cache_;
};

}  // namespace streammill::lake

#pragma once

#include <memory>
#include <vector>

#include "base/call.h"
#include "base/clock.h"
#include "lake/file_store.h"
#include "lake/metadata.h"
#include "lake/name.h"

namespace streammill::lake {

/// Says which metadata is each table's. A catalog that is down is a `storage` Error, after which
/// nothing has changed. Thread-safe.
class Catalog {
 public:
  Catalog() = default;
  Catalog(const Catalog&) = delete;
  Catalog& operator=(const Catalog&) = delete;
  Catalog(Catalog&&) = delete;
  Catalog& operator=(Catalog&&) = delete;
  virtual ~Catalog() = default;

  /// Sorted.
  virtual std::vector<TableName> tables(Call& call) = 0;

  /// Null if there is no such table. `known`, which may be null, comes back if it is still current.
  virtual MetadataPointer load(const TableName& name, const MetadataPointer& known, Call& call) = 0;

  /// Makes the namespace too. The catalog may give the fields other ids. Throws commit_conflict if
  /// the table exists.
  virtual MetadataPointer create(const TableName& name, const Definition& definition,
                                 Call& call) = 0;

  /// Throws commit_conflict, having changed nothing, if the table's identity, head or schema is no
  /// longer `base`'s, and perhaps on any other change. Throws commit_unknown if it cannot tell.
  virtual MetadataPointer commit(const TableName& name, const Metadata& base, const Update& update,
                                 Call& call) = 0;

  /// Leaves the files. Returns whether there was such a table.
  virtual bool drop(const TableName& name, Call& call) = 0;
};

/// The commit_conflict of create(), and that of commit().
Error table_exists(const TableName& name);
Error table_changed(const TableName& name);

/// Everything outside this process that tables depend on. Cheap to copy.
struct Lake {
  std::shared_ptr<Catalog> catalog;
  std::shared_ptr<FileStore> files;
  std::shared_ptr<Clock> clock;
};

}  // namespace streammill::lake

#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "lake/commit.h"
#include "lake/maintenance.h"
#include "land/changes.h"
#include "land/keyed_writer.h"
#include "land/rescue.h"

namespace streammill::land {

/// One table that a pipeline fills. It makes the table, evolves it, and turns changes into files.
/// Not thread-safe.
class Destination {
 public:
  /// The files of one commit. They are removed unless it is tried.
  class Written {
   public:
    Written() = default;
    Written(const Written&) = delete;
    Written& operator=(const Written&) = delete;
    Written(Written&&) noexcept = default;
    Written& operator=(Written&&) = delete;
    ~Written();

    std::int64_t rows = 0;
    Rescued rescued;
    std::string memo;
    /// Why columns that met a fraction stay integers.
    std::vector<std::string> warnings;

   private:
    friend class Destination;

    std::optional<lake::Table> table_;
    lake::Commit commit_;
    lake::Properties properties_;
    /// Deletes are right only on the head that they were written for.
    bool needs_same_head_ = false;
  };

  using Prepare = std::function<void(const lake::Metadata&, lake::Update&)>;

  /// `spec` must outlive it.
  Destination(lake::Lake lake, lake::TableName name, const PipelineSpec& spec);

  /// Loads the table as it now is, if there is one. Throws if it does not suit the spec.
  void refresh(Call& call);

  [[nodiscard]] const lake::TableName& name() const { return name_; }
  /// Null until there is one.
  [[nodiscard]] lake::Table* table() { return table_ ? &*table_ : nullptr; }
  /// Empty until there is a table.
  [[nodiscard]] const lake::Properties& properties() const;
  /// The spec's, or else the table's.
  [[nodiscard]] std::vector<std::string> key() const;

  /// Makes the table, with `properties`, unless it exists or the changes do not yet show what it
  /// needs. Returns whether there is one.
  bool create(const Changes& changes, const lake::Properties& properties, Call& call);

  /// Adds to the rejections what the table cannot take. It may first widen columns, in a commit of
  /// its own.
  Written write(Changes& changes, const std::string& memo, Call& call);

  /// For a commit that only sets properties.
  Written nothing();

  /// `prepare` runs before each attempt. Throws as lake::commit does.
  void commit(Written& written, const Prepare& prepare, Call& call);

  lake::Maintenance& maintenance() { return maintenance_; }

 private:
  lake::Schema evolved_schema(const Changes& changes, Written& written, Call& call);

  lake::Lake lake_;
  lake::TableName name_;
  const PipelineSpec* spec_;
  std::optional<lake::Table> table_;
  std::optional<KeyedWriter> keyed_;
  std::vector<std::string> indexed_key_;
  /// Trying again would scan the table for every batch.
  std::set<lake::FieldId> cannot_widen_;
  lake::Maintenance maintenance_;
};

}  // namespace streammill::land

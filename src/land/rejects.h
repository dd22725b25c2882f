#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "lake/maintenance.h"
#include "land/changes.h"
#include "land/stage.h"

namespace streammill::land {

/// The properties of a table of rejects that say how its messages were landed, beside the spec's
/// replay_settings.
namespace replay_property {
constexpr std::string_view prefix = "streammill.replay.";
/// A dataset's columns, as an Iceberg schema.
constexpr std::string_view columns = "streammill.replay.columns";
/// Set if a function made the rows.
constexpr std::string_view function = "streammill.replay.function";
}  // namespace replay_property

lake::TableName rejects_name(const lake::TableName& table);

/// Nothing if `table` has had none. Throws table_not_found if there is neither.
std::optional<lake::Table> find_rejects(const lake::Lake& lake, const lake::TableName& table,
                                        Call& call);

/// Where a pipeline keeps what cannot land. It has no checkpoint, so it is committed before the
/// rows are, and skips what it holds. Not thread-safe.
class Rejects {
 public:
  /// `spec` must outlive it.
  Rejects(lake::Lake lake, const PipelineSpec& spec);

  /// Tells a table of earlier rejects how the spec lands messages now, for their replay.
  void renew_settings(Call& call);

  /// Makes the table on first use.
  void keep(const Batch& batch, const Rejections& rejections, Call& call);

  /// Null until keep() has been needed.
  [[nodiscard]] lake::Table* table() { return table_ ? &*table_ : nullptr; }
  lake::Maintenance& maintenance() { return maintenance_; }

 private:
  void open(Call& call);
  void commit_missing(const Batch& batch, const Rejections& rejections, Call& call);

  lake::Lake lake_;
  const PipelineSpec* spec_;
  std::optional<lake::Table> table_;
  lake::Maintenance maintenance_;
};

}  // namespace streammill::land

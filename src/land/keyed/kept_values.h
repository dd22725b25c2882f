#pragma once

#include <arrow/type_fwd.h>

#include <map>
#include <memory>
#include <optional>
#include <span>

#include "land/keyed/change_list.h"
#include "land/keyed/live_rows.h"
#include "land/keyed/truncates.h"

namespace streammill::land {

/// What one write has to go by.
struct WriteContext {
  lake::Table* table;
  const lake::Schema* schema;
  const KeyColumns* key;
  /// At the table's head.
  const LiveRows* live;
  const ChangeList* list;
  const KeyChains* chains;
  const Truncates* truncates;
};

/// The values of a batch's unchanged columns. A put takes them from the row that it follows: its
/// key's, or else the last that its former key had, in the batch, the table or a recent snapshot.
class KeptValues {
 public:
  KeptValues(const WriteContext& context, Call& call);

  /// For the puts that follow no row.
  [[nodiscard]] const Rejections& rejections() const { return rejections_; }
  [[nodiscard]] bool rejects(ChangeNumber change) const;

  /// `rows`, which are those of `changes`, with the values filled in.
  [[nodiscard]] std::shared_ptr<arrow::RecordBatch> fill(
      std::shared_ptr<arrow::RecordBatch> rows, std::span<const ChangeNumber> changes) const;

 private:
  struct Row {
    std::shared_ptr<arrow::RecordBatch> batch;
    std::int64_t number = 0;
  };

  struct Put {
    enum class State : std::uint8_t { unseen, waiting, filled, rejected };

    State state = State::unseen;
    ChangeNumber former_key = no_change;
    /// Where each unchanged column's value is, by the column's place in the schema.
    std::map<int, Row> sources;
  };

  /// The row that a put follows: a change's, a stored one, or neither.
  struct Earlier {
    ChangeNumber change = no_change;
    std::optional<Row> stored;
  };

  void find_puts();
  void read_stored_rows(Call& call);
  void settle(ChangeNumber first, Call& call);
  void take_values(ChangeNumber number, const Earlier& earlier);
  [[nodiscard]] Row value_in(const Earlier& earlier, int place) const;
  void keep_rescued(ChangeNumber number, const Earlier& earlier);
  [[nodiscard]] bool can_follow(ChangeNumber change) const;
  Earlier earlier_of(ChangeNumber number, Call& call) const;
  Earlier under_former_key(ChangeNumber number, Call& call) const;
  [[nodiscard]] std::optional<Row> stored_row(const KeyHash& key) const;
  std::optional<Row> deleted_row(const Change& key, const Stamp& until, Call& call) const;

  WriteContext context_;
  /// The place of _sm_rescued in the schema, or -1.
  int rescued_place_;
  /// Those that have unchanged columns.
  std::map<ChangeNumber, Put> puts_;
  std::map<RowPlace, Row> stored_;
  Rejections rejections_;
};

}  // namespace streammill::land

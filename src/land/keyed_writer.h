#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "lake/table.h"
#include "land/changes.h"

namespace streammill::land {

/// Turns changes into new rows and position deletes, by an index of where each key's row is. The
/// index belongs to one snapshot. It follows commits that keep the rows, and is rebuilt on any
/// other head. Not thread-safe.
class KeyedWriter {
 public:
  /// To be committed on exactly the head that it was written for.
  struct Written {
    std::vector<lake::DataFile> files;
    /// A truncate has taken every file that the table had. Rows that came after it are in `files`.
    bool removes_all = false;
    /// Changes that cannot be applied, and were not.
    Rejections rejections;
    std::int64_t rows = 0;
    /// What the next write must be given.
    std::string memo;
  };

  explicit KeyedWriter(std::vector<std::string> key);
  KeyedWriter(const KeyedWriter&) = delete;
  KeyedWriter& operator=(const KeyedWriter&) = delete;
  KeyedWriter(KeyedWriter&&) noexcept;
  KeyedWriter& operator=(KeyedWriter&&) noexcept;
  ~KeyedWriter();

  /// For a new table: what makes its files quick to look a key up in.
  static lake::Properties table_properties(std::span<const std::string> key);

  /// Every group's rows have exactly `schema`'s columns, and no key of theirs is null, except in a
  /// truncate. The change with the greatest message number wins, or across partitions the latest
  /// by its stamp. `memo` is from the table's checkpoint: empty, or a truncate that other
  /// partitions have yet to pass. The index is left as it was, and so are the table's files if it
  /// throws.
  Written write(lake::Table& table, const lake::Schema& schema, std::span<const ChangeGroup> groups,
                const std::string& memo, Call& call);

  /// The last write() is now this snapshot.
  void committed(lake::SnapshotId snapshot);

  struct IndexSize {
    std::size_t keys = 0;
    std::size_t bytes = 0;
  };
  [[nodiscard]] IndexSize index_size() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace streammill::land

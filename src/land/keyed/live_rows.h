#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "lake/scan.h"
#include "land/keyed/key_index.h"

namespace streammill::land {

/// Whether a snapshot is a compaction or an append, and so has every row that its parent has.
[[nodiscard]] bool deletes_no_row(const lake::Snapshot& snapshot);

/// What one commit does to a table's keys.
struct KeyChanges {
  struct File {
    lake::DataFile file;
    /// For each row. Each takes the place of the rows that had its key.
    std::vector<KeyHash> keys;
  };

  std::vector<File> added;
  std::vector<KeyHash> erased;
};

/// Where the rows of each key are in one snapshot. Not thread-safe.
class LiveRows {
 public:
  /// Reads the keys of just the new files if only compactions and appends lead to the table's head,
  /// and otherwise those of every file. If it throws, the next call starts from nothing.
  void move_to_head(lake::Table& table, const KeyColumns& key, Call& call);
  /// For a commit on the snapshot that it is at.
  void apply(const KeyChanges& changes, lake::SnapshotId snapshot);
  void clear();

  /// One of the key's rows, and the last that was written unless a compaction has mixed them.
  [[nodiscard]] std::optional<RowPlace> find(const KeyHash& key) const { return index_.find(key); }
  /// Every row of these keys, which are distinct, in ascending order.
  [[nodiscard]] std::vector<RowPlace> find_all(std::span<const KeyHash> keys) const;
  /// The file of a place. It has no statistics.
  [[nodiscard]] const lake::LiveFile& file(std::uint32_t number) const {
    return files_[number].entry;
  }

  [[nodiscard]] std::size_t keys() const { return index_.size(); }
  [[nodiscard]] std::size_t bytes() const;

 private:
  struct Version {
    std::string table;
    std::string key;
    std::optional<lake::SnapshotId> snapshot;

    bool operator==(const Version&) const = default;
  };

  struct File {
    /// Null if its number is free.
    lake::LiveFile entry;
    /// How many places are in it.
    std::int64_t rows = 0;
    bool is_gone = false;
  };

  /// Returns false if some row of a file that has gone is not in a new one.
  bool read_new_files(lake::Table& table, const KeyColumns& key, Call& call);
  void read_file(lake::Table& table, const lake::FileTask& task, const KeyColumns& key, Call& call);
  std::uint32_t add_file(const lake::DataFile& file);
  bool drop_gone_files();
  void drop_gone_repeats();
  /// Accounts for a key that the index no longer has at `place`.
  void release(const KeyHash& key, std::optional<RowPlace> place);

  std::optional<Version> version_;
  KeyIndex index_;
  /// A key's further rows, which only another writer can have added.
  std::unordered_map<KeyHash, std::vector<RowPlace>, KeyHash::Hasher> repeats_;
  std::vector<File> files_;
  std::vector<std::uint32_t> free_numbers_;
  std::unordered_map<std::string, std::uint32_t> numbers_;
};

}  // namespace streammill::land

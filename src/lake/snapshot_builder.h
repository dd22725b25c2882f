#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lake/commit.h"

namespace streammill::lake {

/// Whether a property says what the rows are: the checkpoints, the key and cdc. Each summary of
/// ours copies those, and a rewind restores them.
[[nodiscard]] bool belongs_to_version(std::string_view name);

/// How many rows a snapshot has, if its summary tells. None is 0 rows.
[[nodiscard]] std::optional<std::int64_t> rows_in(const Snapshot* snapshot);

/// Writes the manifests and the manifest list of one commit. What one attempt has written, the
/// next uses again if it still applies. `table` and `change` must outlive it.
class SnapshotBuilder {
 public:
  SnapshotBuilder(Table& table, const Commit& change);

  /// A snapshot on top of the table's head, with all of its files synced. Its id is always the
  /// same. Throws commit_conflict if a file to be removed is not live.
  Snapshot build(Call& call);

  /// After the latest build has been committed: hands the table what it would have to read back.
  /// Returns the files that only earlier builds needed.
  std::vector<std::string> finish();

  /// Every file that it has written or tried to.
  [[nodiscard]] const std::vector<std::string>& written() const { return written_; }

 private:
  struct Tally;
  struct NewManifest {
    Manifest manifest;
    std::vector<Entry> entries;
  };

  [[nodiscard]] const Snapshot* find_parent() const;
  std::vector<Manifest> live_manifests(Call& call);
  std::vector<Manifest> keep_or_remove(const std::set<std::string>& removed, Tally& tally,
                                       Call& call);
  void merge(std::vector<Manifest>& manifests, Call& call);
  void list(const std::string& purpose, const std::function<std::vector<Entry>()>& entries,
            Call& call);
  std::string store(std::string_view bytes, std::string_view suffix, Call& call);

  Table* table_;
  const Commit* change_;
  Snapshot snapshot_;
  /// The latest build's.
  std::vector<Manifest> manifests_;
  /// By what they were made from.
  std::map<std::string, std::vector<NewManifest>> new_manifests_;
  std::vector<std::string> written_;
  std::vector<std::string> unsynced_;
};

}  // namespace streammill::lake

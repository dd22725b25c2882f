#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "lake/maintenance/pace.h"

namespace streammill::lake {

/// The files that some of a table's snapshots refer to, kept up to date as snapshots come and go.
/// It holds hashes of paths, so at worst a file is kept in vain. Not thread-safe.
class References {
 public:
  /// Makes it those of all the table's snapshots but `ignored`. Returns false if `effort` ran out
  /// first; it goes on from there the next time.
  bool cover(Table& table, const std::set<SnapshotId>& ignored, Effort& effort, Call& call);

  [[nodiscard]] bool contains(std::string_view path) const;

 private:
  using Hash = std::size_t;

  /// A manifest list, a manifest, or a file of rows or deletes.
  struct Node {
    int referrers = 0;
    std::vector<Hash> children;
  };

  void add(Table& table, const Snapshot& snapshot, Effort& effort, Call& call);
  void hold(Hash file, std::vector<Hash> children);
  void release(Hash file);

  std::unordered_map<SnapshotId, Hash> snapshots_;
  std::unordered_map<Hash, Node> nodes_;
};

/// The files that `snapshots` lead to and `kept` lacks, each once. What is missing or damaged leads
/// no further.
std::vector<std::string> files_of(Table& table, std::span<const Snapshot> snapshots,
                                  const References& kept, Call& call);

/// What follows the table's location in `path`, if it is under it. We delete nowhere else.
[[nodiscard]] std::optional<std::string> path_within(const Metadata& table, std::string_view path);

/// Tables that share files with others say so with this property.
constexpr std::string_view gc_property = "gc.enabled";
[[nodiscard]] bool collects_garbage(const Metadata& table);

}  // namespace streammill::lake

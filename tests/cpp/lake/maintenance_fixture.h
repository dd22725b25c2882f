#pragma once

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "base/text.h"
#include "lake/format_fixture.h"
#include "lake/maintenance.h"

namespace streammill::lake {

/// A table of ids, with a writer that maintains it as a pipeline does.
class MaintainedTable : public FormatTest {
 protected:
  Table create_ids(const Properties& properties = {}) {
    return create({arrow::field("id", arrow::int64())}, {}, properties);
  }

  /// Commits of the next id, each after `pause`.
  void land(Table& table, int commits, Duration pause = Duration(1)) {
    for (int done = 0; done < commits; ++done) {
      memory.clock->advance(pause);
      append(table, fmt("[[{}]]", landed++));
      if (maintenance.step(table, call)) maintenance.step(table, call);
    }
  }

  [[nodiscard]] Ids landed_ids() const {
    Ids all(static_cast<std::size_t>(landed));
    std::ranges::generate(all, [next = std::int64_t{0}]() mutable { return next++; });
    return all;
  }

  /// As a writer that starts once everything that has expired is due for deletion.
  void maintain_later() {
    for (int round = 0; round < 2; ++round) {
      memory.clock->advance(std::chrono::minutes(61));
      Table later = reopen();
      Maintenance().finish(later, call);
    }
  }

  std::set<std::string> stored() {
    const auto paths = memory.files->list("memory://lake", call);
    return {paths.begin(), paths.end()};
  }

  /// Every file that the table's metadata leads to.
  std::set<std::string> needed() {
    Table fresh = reopen();
    const std::vector<std::string> logged = fresh.metadata().earlier_files();
    std::set<std::string> paths(logged.begin(), logged.end());
    paths.insert(fresh.metadata().file);
    for (const Snapshot& snapshot : fresh.metadata().snapshots) {
      paths.insert(snapshot.manifest_list);
      const auto manifests = fresh.manifests(snapshot, call);
      for (const Manifest& manifest : *manifests) paths.insert(manifest.path);
      for (const LiveFile& live : live_files(fresh, &snapshot, call)) paths.insert(live->file.path);
    }
    return paths;
  }

  Maintenance maintenance;
  std::int64_t landed = 0;
};

}  // namespace streammill::lake

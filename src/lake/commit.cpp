#include "lake/commit.h"

#include <arrow/type.h>

#include <algorithm>
#include <random>

#include "base/text.h"
#include "lake/file_names.h"
#include "lake/snapshot_builder.h"

namespace streammill::lake {
namespace {

constexpr int max_attempts = 30;
constexpr int max_looks = 5;

enum class Outcome : std::uint8_t { committed, lost, unknown };

/// The jitter follows from the clock, so that a simulated one makes a run repeatable.
void back_off(const Table& table, Duration shortest, int tries, Call& call) {
  constexpr Duration longest = std::chrono::seconds(1);
  Clock& clock = *table.lake().clock;
  const Duration most = std::min(longest, shortest * (1 << std::min(tries, 10)));
  std::mt19937_64 random(static_cast<std::uint64_t>(clock.now().time_since_epoch().count()));
  clock.sleep(Duration(std::uniform_int_distribution(most.count() / 2, most.count())(random)),
              call);
}

/// Whether a catalog that throws so may have committed all the same.
bool leaves_doubt(ErrorCode code) {
  return code == ErrorCode::commit_unknown || code == ErrorCode::timeout ||
         code == ErrorCode::internal;
}

/// A request that is still on its way may yet succeed, so absence alone proves nothing. But no two
/// snapshots ever have one sequence number.
Outcome outcome_in(const Metadata& table, const Snapshot& ours) {
  Outcome outcome = Outcome::unknown;
  for (const Snapshot& snapshot : table.snapshots) {
    if (snapshot.id == ours.id || snapshot.parent == ours.id) return Outcome::committed;
    if (snapshot.sequence == ours.sequence) outcome = Outcome::lost;
  }
  return outcome;
}

Outcome look_for(Table& table, const Snapshot& ours, Call& call) {
  for (int look = 0; look < max_looks; ++look) {
    if (look > 0) back_off(table, Duration(50), look, call);
    try {
      table.refresh(call);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::cancelled) throw;
      continue;
    }
    const Outcome outcome = outcome_in(table.metadata(), ours);
    if (outcome != Outcome::unknown) return outcome;
  }
  return Outcome::unknown;
}

void require_schema(const Table& table, const Commit& change) {
  const auto takes_our_id = [&change](const Schema& other) {
    return other.id == change.schema->id && !other.columns->Equals(*change.schema->columns, true);
  };
  const Metadata& base = table.metadata();
  if (base.current_schema_id != change.base_schema_id ||
      (change.schema && std::ranges::any_of(base.schemas, takes_our_id))) {
    throw Error(ErrorCode::commit_conflict,
                fmt("another writer has changed the columns of the table {}. Try again.",
                    in_quotes(table.name().text())));
  }
}

/// A vacuum moves the head along with the fence, so no attempt gets past one that it has not seen.
void require_above_fence(const Table& table, const std::string& path) {
  const std::int64_t fence = fence_of(table.metadata());
  if (fence == 0 || stamp_of(table.metadata(), path).value_or(fence) >= fence) return;
  throw Error(ErrorCode::commit_conflict,
              fmt("the table {} was vacuumed before this commit's files were in it. Try again.",
                  in_quotes(table.name().text())));
}

void copy_to_summary(const Metadata& base, Update& update) {
  const auto copy = [&update](const Properties& properties) {
    for (const auto& [name, value] : properties) {
      if (belongs_to_version(name)) update.snapshot->summary[name] = value;
    }
  };
  copy(base.properties);
  for (const std::string& name : update.removed_properties) {
    if (belongs_to_version(name)) update.snapshot->summary.erase(name);
  }
  copy(update.set_properties);
}

class Committer {
 public:
  Committer(Table& table, const Commit& change)
      : table_(&table), change_(&change), builder_(table, change) {}

  SnapshotId run(Call& call) {
    for (int attempt = 0; attempt < max_attempts; ++attempt) {
      const Update update = prepare_on_what_is_left(call);
      if (send(update, attempt, call)) {
        discard_paths(*table_, builder_.finish());
        return update.snapshot->id;
      }
    }
    throw Error(ErrorCode::commit_conflict,
                fmt("other writers came first in {} tries to commit to the table {}. Try again, "
                    "with fewer writers or larger commits.",
                    max_attempts, in_quotes(table_->name().text())));
  }

  void clean_up() const {
    if (may_have_committed_) return;
    discard_paths(*table_, builder_.written());
    discard(*table_, change_->added);
  }

 private:
  Update prepare(Call& call) {
    table_->require_writable();
    require_schema(*table_, *change_);
    Update update{.schema = change_->schema};
    if (change_->prepare) change_->prepare(*table_, update);
    for (const DataFile& file : change_->added) require_above_fence(*table_, file.path);
    for (const std::string& path : builder_.written()) require_above_fence(*table_, path);
    update.snapshot = builder_.build(call);
    copy_to_summary(table_->metadata(), update);
    call.check();
    return update;
  }

  /// A writer that was held up for long may know only of snapshots whose files others have deleted.
  Update prepare_on_what_is_left(Call& call) {
    try {
      return prepare(call);
    } catch (const MissingFile&) {
      table_->refresh(call);
      return prepare(call);
    }
  }

  /// Returns whether it committed. If not, the table has been loaded afresh.
  bool send(const Update& update, int attempt, Call& call) {
    may_have_committed_ = true;
    try {
      table_->update(update, call);
      return true;
    } catch (const Error& error) {
      if (error.code() == ErrorCode::cancelled) throw;
      if (leaves_doubt(error.code())) return settle(*update.snapshot, error, call);
      may_have_committed_ = error.code() == ErrorCode::commit_conflict;
      if (!may_have_committed_) throw;
    }
    // The first conflict mostly means that the table had not been loaded for a while.
    if (attempt > 0) back_off(*table_, Duration(4), attempt, call);
    // A proxy that sends a request twice makes a commit conflict with itself, so the files stay
    // until the table has shown otherwise.
    try {
      table_->refresh(call);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::cancelled) throw;
      if (error.code() != ErrorCode::table_not_found) return settle(*update.snapshot, error, call);
      may_have_committed_ = false;
      throw;
    }
    may_have_committed_ = outcome_in(table_->metadata(), *update.snapshot) == Outcome::committed;
    return may_have_committed_;
  }

  bool settle(const Snapshot& ours, const Error& cause, Call& call) {
    const Outcome outcome = look_for(*table_, ours, call);
    if (outcome == Outcome::unknown) {
      throw Error(ErrorCode::commit_unknown,
                  fmt("cannot tell whether the commit to the table {} went through. Look for "
                      "version {} among the table's before you write the rows again. The cause: {}",
                      in_quotes(table_->name().text()), ours.id, cause.what()));
    }
    may_have_committed_ = outcome == Outcome::committed;
    return may_have_committed_;
  }

  Table* table_;
  const Commit* change_;
  SnapshotBuilder builder_;
  bool may_have_committed_ = false;
};

/// Returns whether the store is still worth asking.
bool try_to_remove(const Table& table, const std::string& path) noexcept {
  try {
    // The caller's own call may be the one that was cancelled.
    Call call({.timeout = std::chrono::seconds(5)});
    table.lake().files->remove(path, call);
    return true;
  } catch (...) {
    return false;
  }
}

}  // namespace

SnapshotId commit(Table& table, const Commit& change, Call& call) {
  Committer committer(table, change);
  try {
    return committer.run(call);
  } catch (...) {
    committer.clean_up();
    throw;
  }
}

void discard(const Table& table, std::span<const DataFile> files) noexcept {
  for (const DataFile& file : files) {
    if (!try_to_remove(table, file.path)) return;
  }
}

void discard_paths(const Table& table, std::span<const std::string> paths) noexcept {
  for (const std::string& path : paths) {
    if (!try_to_remove(table, path)) return;
  }
}

}  // namespace streammill::lake

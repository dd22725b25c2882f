#include "lake/maintenance/compaction.h"

#include <arrow/type.h>

#include <algorithm>
#include <utility>

#include "lake/data_files.h"
#include "lake/retry.h"

namespace streammill::lake {
namespace {

/// Whether files written with `base`'s schema have all that `fields` could show of their inputs.
bool suffices(const Metadata& base, const arrow::FieldVector& fields) {
  return std::ranges::all_of(fields, [&](const std::shared_ptr<arrow::Field>& field) {
    const FieldId id = id_of(*field);
    if (id > base.last_column_id) return true;
    const auto written = base.schema().find(id);
    if (!written) return false;
    const arrow::FieldVector& nested = nested_fields(*field->type());
    return nested.empty() ? written->type()->Equals(field->type()) : suffices(base, nested);
  });
}

Rewrite::Change change_for(const std::optional<AgeLimit>& limit) {
  if (!limit) return nullptr;
  return [limit = *limit](const Rewrite::Batch& rows) { return limit.young_rows(rows); };
}

Deletes live_deletes(Table& table, const Survey& survey,
                     const std::vector<Survey::DeleteFile>& files, Call& call) {
  Deletes merged;
  for (const Survey::DeleteFile& file : files) {
    if (file.live == 0) continue;
    const auto deletes = table.deletes(file.entry->file, call);
    for (const auto& [path, positions] : *deletes) {
      if (!survey.find(path)) continue;
      std::vector<std::int64_t>& all = merged[path];
      const auto added = all.insert(all.end(), positions.begin(), positions.end());
      std::ranges::inplace_merge(all, added);
      all.erase(std::ranges::unique(all).begin(), all.end());
    }
  }
  return merged;
}

class CompactionChore final : public Chore {
 public:
  bool step(Table& table, NextLook& look, Call& call) override {
    const Clock& clock = *table.lake().clock;
    Effort effort = is_keyed(table.metadata()) ? Effort::unlimited() : Effort(clock);
    if (!under_way_) {
      if (!look.is_due(table)) return false;
      if (!begin(table, look, call)) return false;
      if (!under_way_) return true;
    }
    // Held here, so that an Error abandons it.
    std::unique_ptr<Compaction> compaction = std::move(under_way_);
    if (!compaction->advance(effort, call)) {
      under_way_ = std::move(compaction);
      return true;
    }
    if (kind_ == Kind::large_merge) {
      const TimePoint now = clock.now();
      rested_ = now + std::clamp<Duration>((now - began_) * rest_factor, least_rest, most_rest);
    }
    compaction->commit_to(table, surveyor_, call);
    return true;
  }

 private:
  enum class Kind : std::uint8_t { old_rows, small_merges, dead_rows, deletes, large_merge };
  static constexpr int kinds = 5;

  /// Large merges get a tenth of the time, or a backfill would spend its own on them.
  static constexpr int rest_factor = 9;
  static constexpr auto least_rest = std::chrono::seconds(1);
  static constexpr auto most_rest = std::chrono::minutes(10);
  /// A table of many files is surveyed less often, so that the cost for each commit stays level.
  static constexpr std::int64_t files_surveyed_a_commit = 1000;
  static constexpr auto longest_pause = std::chrono::minutes(1);

  /// Starts the next kind that is due, so that none starves. Merging deletes is over at once.
  bool begin(Table& table, NextLook& look, Call& call) {
    const Survey survey = surveyor_.survey(table, call);
    began_ = table.lake().clock->now();
    const auto age_limit = AgeLimit::of(table.metadata(), began_);
    for (int turn = 0; turn < kinds; ++turn) {
      kind_ = static_cast<Kind>((static_cast<int>(kind_) + 1) % kinds);
      if (kind_ == Kind::deletes) {
        const DeleteMerges merges = plan_delete_merges(survey);
        if (merges.empty()) continue;
        merge_deletes(table, survey, merges, call);
        return true;
      }
      if (Plan plan = plan_data(survey, table.metadata(), age_limit); !plan.empty()) {
        under_way_ = std::make_unique<Compaction>(table, std::move(plan));
        return true;
      }
    }
    look.put_off(table, 1 + (survey.files / files_surveyed_a_commit),
                 std::min<Duration>(longest_pause, age_limit ? age_limit->slack() : longest_pause));
    return false;
  }

  [[nodiscard]] Plan plan_data(const Survey& survey, const Metadata& table,
                               const std::optional<AgeLimit>& age_limit) const {
    if (kind_ == Kind::small_merges) return plan_small_merges(survey, table);
    if (kind_ == Kind::dead_rows) return plan_dead_rows(survey);
    if (kind_ == Kind::old_rows && age_limit) return plan_old_rows(survey, table, *age_limit);
    if (kind_ == Kind::large_merge && began_ >= rested_) {
      return plan_large_merge(survey, table, began_);
    }
    return {};
  }

  Surveyor surveyor_;
  std::unique_ptr<Compaction> under_way_;
  Kind kind_ = Kind::large_merge;
  TimePoint began_;
  TimePoint rested_;
};

}  // namespace

Compaction::Compaction(const Table& table, Plan plan)
    : rewrite_(table, std::move(plan.runs), table.metadata().schema(), change_for(plan.age_limit)),
      dropped_(std::move(plan.dropped)),
      keeps_rows_(!plan.age_limit) {}

SnapshotId Compaction::commit_to(Table& table, Surveyor& surveyor, Call& call) {
  const Metadata& base = rewrite_.base();
  const Metadata& now = table.metadata();
  if (now.current_schema_id != base.current_schema_id &&
      !suffices(base, now.schema().columns->fields())) {
    throw table_changed(table.name());
  }
  Commit change = rewrite_.hand_over();
  change.base_schema_id = now.current_schema_id;
  change.keeps_rows = keeps_rows_;
  for (const LiveFile& entry : dropped_) change.removed.insert(entry->file.path);
  change.prepare = [&](Table& current, Update&) {
    const Metadata& latest = current.metadata();
    const bool has_same_limit =
        latest.property(property::max_age_ms) == base.property(property::max_age_ms) &&
        latest.property(property::event_time) == base.property(property::event_time);
    if ((!keeps_rows_ && !has_same_limit) ||
        (!have_same_head(latest, base) && !has_same_inputs(surveyor.survey(current, call)))) {
      throw table_changed(current.name());
    }
  };
  return commit(table, change, call);
}

bool Compaction::has_same_inputs(const Survey& survey) const {
  const auto path = [](const LiveFile& entry) -> const std::string& { return entry->file.path; };
  const auto is_same = [&](const FileTask& input) {
    const Survey::Rows* now = survey.find(input.data->file.path);
    return now != nullptr &&
           std::ranges::is_permutation(now->task.deletes, input.deletes, {}, path, path);
  };
  return std::ranges::all_of(rewrite_.runs(),
                             [&](const Run& run) { return std::ranges::all_of(run, is_same); });
}

void merge_deletes(Table& table, const Survey& survey, const DeleteMerges& merges, Call& call) {
  const MetadataPointer base = table.shared_metadata();
  Commit change{.base_schema_id = base->current_schema_id, .keeps_rows = true};
  try {
    for (const std::vector<Survey::DeleteFile>& files : merges) {
      for (const Survey::DeleteFile& file : files) change.removed.insert(file.entry->file.path);
      const Deletes merged = live_deletes(table, survey, files, call);
      if (merged.empty()) continue;
      change.added.push_back(write_deletes(table, merged, files[0].entry->file.partition, call));
    }
  } catch (...) {
    discard(table, change.added);
    throw;
  }
  // A rewind could bring back a data file whose deletes were just left out.
  change.prepare = [&](Table& current, Update&) {
    if (!have_same_head(current.metadata(), *base)) throw table_changed(current.name());
  };
  commit(table, change, call);
}

std::unique_ptr<Chore> compaction_chore() { return std::make_unique<CompactionChore>(); }

}  // namespace streammill::lake

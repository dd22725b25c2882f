#include "lake/compact.h"

#include <set>
#include <utility>

#include "base/text.h"
#include "lake/maintenance/compaction.h"
#include "lake/retry.h"

namespace streammill::lake {
namespace {

constexpr int attempts = 10;

Survey checked_survey(Table& table, Surveyor& surveyor, Call& call) {
  Survey survey = surveyor.survey(table, call);
  if (!survey.is_foreign) return survey;
  plan_scan(table, table.metadata().head(), nullptr, call);  // knows the usual causes by name
  throw Error(ErrorCode::unsupported_table,
              fmt("the table {} has files or deletes that streammill cannot rewrite safely. "
                  "Compact it with the engine that wrote them.",
                  in_quotes(table.name().text())));
}

}  // namespace

Compacted compact(Table& table, Call& call) {
  table.refresh(call);
  table.require_writable();
  Surveyor surveyor;
  Compacted result{.files_before = checked_survey(table, surveyor, call).files};
  const std::int64_t sequence = table.metadata().last_sequence;
  std::set<SnapshotId> done;

  const auto commit_next = [&] {
    const Survey survey = checked_survey(table, surveyor, call);
    result.files_after = survey.files;
    if (Plan plan = plan_everything(survey, table.metadata(), sequence, done); !plan.empty()) {
      Compaction compaction(table, std::move(plan));
      Effort effort = Effort::unlimited();
      compaction.advance(effort, call);
      table.refresh(call);
      done.insert(compaction.commit_to(table, surveyor, call));
      return true;
    }
    const DeleteMerges merges = plan_delete_merges(survey);
    if (!merges.empty()) merge_deletes(table, survey, merges, call);
    return !merges.empty();
  };
  while (retry_conflicts(table, attempts, call, commit_next)) call.check();
  return result;
}

}  // namespace streammill::lake

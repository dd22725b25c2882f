#include "lake/maintenance/plans.h"

#include <algorithm>
#include <functional>
#include <span>
#include <utility>

#include "base/bytes.h"
#include "lake/data_files.h"

namespace streammill::lake {
namespace {

using Rows = Survey::Rows;
using Weights = std::vector<std::int64_t>;

constexpr std::size_t least_merged = 8;
constexpr std::size_t most_merged = 64;
/// A tier holds what is within this factor of its largest file.
constexpr std::int64_t tier_spread = 4;

/// Under this, a file is mostly its footer, and its size says little.
constexpr auto least_bytes = static_cast<std::int64_t>(16 * kibibyte);
constexpr auto small_bytes = static_cast<std::int64_t>(2 * mebibyte);
/// About what one step can rewrite.
constexpr auto step_bytes = static_cast<std::int64_t>(16 * mebibyte);

constexpr std::int64_t settling_commits = 100;
constexpr auto settling_time = std::chrono::minutes(5);

constexpr double most_dead_share = 0.4;
/// Fewer dead rows or stale deletes are not worth a commit. They go when their file is merged.
constexpr std::int64_t least_waste = 10'000;
/// Positions are this much quicker to rewrite than rows.
constexpr std::int64_t positions_a_row = 4;

struct Tiers {
  /// Lighter files count as this heavy.
  std::int64_t least = 0;
  /// A file this heavy is left alone. At most half of `most`.
  std::int64_t full = 0;
  /// The weight of one merge.
  std::int64_t most = 0;
};

constexpr Tiers delete_tiers{.least = 256, .full = 150'000, .most = 400'000};

struct Range {
  std::size_t begin = 0;
  std::size_t end = 0;
};

void merge_within(const Weights& weights, Range tier, std::int64_t most,
                  std::vector<Range>& merges) {
  while (true) {
    std::size_t end = tier.begin;
    std::int64_t sum = 0;
    while (end < tier.end && end - tier.begin < most_merged && sum + weights[end] <= most) {
      sum += weights[end++];
    }
    const std::size_t count = end - tier.begin;
    if (count < (end == tier.end ? least_merged : 2)) return;
    merges.push_back({tier.begin, end});
    tier.begin = end;
  }
}

/// A tier runs up to the last file that is near the heaviest, and so takes in any lighter ones
/// before it, which would otherwise never find neighbours.
std::vector<Range> tiered_merges(const Weights& weights, const Tiers& tiers) {
  std::vector<Range> merges;
  const auto weight = [&](std::size_t index) { return std::max(weights[index], tiers.least); };
  for (std::size_t begin = 0; begin < weights.size();) {
    std::size_t end = begin;
    std::int64_t heaviest = 0;
    for (; end < weights.size() && weights[end] < tiers.full; ++end) {
      heaviest = std::max(heaviest, weight(end));
    }
    if (end == begin) {
      ++begin;
      continue;
    }
    while (weight(end - 1) * tier_spread <= heaviest) --end;
    merge_within(weights, {begin, end}, tiers.most, merges);
    begin = end;
  }
  return merges;
}

double dead_share(const Rows& rows) {
  return static_cast<double>(rows.dead) /
         static_cast<double>(std::max<std::int64_t>(rows.file().rows, 1));
}

/// Weighs data files by their live bytes, or by their live rows where those would limit a merge.
class Scales {
 public:
  explicit Scales(const Metadata& table)
      : is_keyed_(is_keyed(table)),
        most_(is_keyed_ ? std::min(target_file_bytes(table), step_bytes)
                        : target_file_bytes(table)) {}

  /// The weight of a file that is as large as it should get.
  [[nodiscard]] std::int64_t most() const { return most_; }

  [[nodiscard]] std::int64_t weight(const Rows& rows) const {
    const std::int64_t live = rows.file().rows - rows.dead;
    const double bytes = static_cast<double>(rows.file().bytes) * (1 - dead_share(rows));
    return std::max(static_cast<std::int64_t>(bytes),
                    is_keyed_ ? live * most_ / keyed_file_rows : live);
  }

  /// In the order in which they may be merged.
  [[nodiscard]] std::vector<const Rows*> line_up(const Survey::PartitionFiles& partition) const {
    std::vector<const Rows*> files;
    files.reserve(partition.data.size());
    for (const Rows& rows : partition.data) files.push_back(&rows);
    if (is_keyed_) {
      std::ranges::stable_sort(files, std::greater(),
                               [&](const Rows* rows) { return weight(*rows); });
    }
    return files;
  }

 private:
  bool is_keyed_;
  std::int64_t most_;
};

/// Takes what fits in a step, and always the first.
class Allowance {
 public:
  bool takes(std::int64_t rows) {
    if (spent_ > 0 && spent_ + rows > Effort::step_rows) return false;
    spent_ += rows;
    return true;
  }

 private:
  std::int64_t spent_ = 0;
};

class Planner {
 public:
  void offer(std::span<const Rows* const> files) {
    std::int64_t cost = 0;
    for (const Rows* rows : files) {
      cost += Effort::file_rows +
              std::max(rows->file().rows, rows->file().bytes / (step_bytes / Effort::step_rows));
    }
    if (!allowance_.takes(cost)) return;
    Run& run = plan.runs.emplace_back();
    for (const Rows* rows : files) run.push_back(rows->task);
  }
  void offer(const Rows* file) { offer({&file, 1}); }

  Plan plan;

 private:
  Allowance allowance_;
};

/// Files that were added after `sequence` are left alone.
Plan plan_merges(const Survey& survey, const Scales& scales, const Tiers& tiers,
                 std::int64_t sequence) {
  Planner planner;
  for (const Survey::PartitionFiles& partition : survey.partitions) {
    if (partition.data.size() < 2) continue;
    const std::vector<const Rows*> files = scales.line_up(partition);
    Weights weights;
    for (const Rows* rows : files) {
      weights.push_back(rows->task.data->file_sequence > sequence ? tiers.full
                                                                  : scales.weight(*rows));
    }
    for (const Range merge : tiered_merges(weights, tiers)) {
      planner.offer(std::span(files).subspan(merge.begin, merge.end - merge.begin));
    }
  }
  return std::move(planner.plan);
}

bool is_wasteful(const Survey::DeleteFile& deletes) {
  const std::int64_t stale = deletes.entry->file.rows - deletes.live;
  return deletes.live == 0 || stale >= std::max(deletes.live, least_waste);
}

std::vector<Survey::DeleteFile> delete_files_to_merge(std::vector<Survey::DeleteFile> files,
                                                      Allowance& allowance) {
  const auto cost = [](const Survey::DeleteFile& deletes) {
    return deletes.live == 0 ? 0 : Effort::file_rows + (deletes.entry->file.rows / positions_a_row);
  };
  const auto wasteful = std::ranges::stable_partition(files, std::not_fn(is_wasteful));
  const std::span sound(files.begin(), wasteful.begin());
  std::ranges::stable_sort(sound, std::greater(), &Survey::DeleteFile::live);
  Weights weights;
  for (const Survey::DeleteFile& deletes : sound) weights.push_back(deletes.live);

  std::vector<Survey::DeleteFile> chosen;
  if (const std::vector<Range> merges = tiered_merges(weights, delete_tiers); !merges.empty()) {
    const auto merged = sound.subspan(merges[0].begin, merges[0].end - merges[0].begin);
    std::int64_t sum = 0;
    for (const Survey::DeleteFile& deletes : merged) sum += cost(deletes);
    if (allowance.takes(sum)) chosen.assign(merged.begin(), merged.end());
  }
  for (const Survey::DeleteFile& deletes : wasteful) {
    if (deletes.live == 0 || allowance.takes(cost(deletes))) chosen.push_back(deletes);
  }
  return chosen;
}

}  // namespace

Plan plan_small_merges(const Survey& survey, const Metadata& table) {
  const Scales scales(table);
  const std::int64_t most = std::min(scales.most(), step_bytes);
  const std::int64_t full = is_keyed(table) ? most / 2 : std::min(most / 2, small_bytes);
  return plan_merges(survey, scales, {.least = least_bytes, .full = full, .most = most},
                     table.last_sequence);
}

Plan plan_large_merge(const Survey& survey, const Metadata& table, TimePoint now) {
  if (is_keyed(table)) return {};
  std::int64_t settled = table.last_sequence - settling_commits;
  for (const Snapshot& snapshot : table.snapshots) {
    if (snapshot.time + settling_time <= now) settled = std::max(settled, snapshot.sequence);
  }
  const Scales scales(table);
  return plan_merges(survey, scales,
                     {.least = least_bytes, .full = scales.most() / 2, .most = scales.most()},
                     settled);
}

Plan plan_dead_rows(const Survey& survey) {
  std::vector<const Rows*> files;
  for (const Survey::PartitionFiles& partition : survey.partitions) {
    for (const Rows& rows : partition.data) {
      if (rows.dead >= least_waste && dead_share(rows) >= most_dead_share) files.push_back(&rows);
    }
  }
  std::ranges::stable_sort(files, std::greater(),
                           [](const Rows* rows) { return dead_share(*rows); });
  Planner planner;
  for (const Rows* rows : files) planner.offer(rows);
  return std::move(planner.plan);
}

Plan plan_old_rows(const Survey& survey, const Metadata& table, const AgeLimit& limit) {
  Planner planner;
  Plan& plan = planner.plan;
  plan.age_limit = limit;
  // A commit that changes rows makes a keyed writer build its index afresh. So there it waits
  // until something is overdue, and then takes all that it can.
  const bool all_at_once = is_keyed(table);
  bool has_overdue = false;
  for (const Survey::PartitionFiles& partition : survey.partitions) {
    for (const Rows& rows : partition.data) {
      const bool is_overdue = limit.takes_some(rows.file(), limit.slack());
      has_overdue = has_overdue || is_overdue;
      if (limit.takes_all(rows.file())) {
        plan.dropped.push_back(rows.task.data);
      } else if (all_at_once && limit.takes_some(rows.file())) {
        plan.runs.push_back({rows.task});
      } else if (is_overdue) {
        planner.offer(&rows);
      }
    }
  }
  if (all_at_once && !has_overdue) return {};
  return std::move(plan);
}

Plan plan_everything(const Survey& survey, const Metadata& table, std::int64_t sequence,
                     const std::set<SnapshotId>& done) {
  const Scales scales(table);
  const auto is_old = [&](const Rows* rows) { return rows->task.data->file_sequence <= sequence; };
  const auto is_dirty = [&](const Rows* rows) { return is_old(rows) && rows->dead > 0; };
  Planner planner;
  std::vector<const Rows*> run;
  std::int64_t sum = 0;
  const auto end_run = [&] {
    if (run.size() > 1 || std::ranges::any_of(run, is_dirty)) planner.offer(run);
    run.clear();
    sum = 0;
  };
  for (const Survey::PartitionFiles& partition : survey.partitions) {
    for (const Rows* rows : scales.line_up(partition)) {
      const std::int64_t weight = scales.weight(*rows);
      const bool is_ours = is_old(rows) || done.contains(rows->task.data->snapshot);
      const bool joins = is_dirty(rows) || (is_ours && weight < scales.most() / 4 * 3);
      if (!joins || sum + weight > scales.most()) end_run();
      if (!joins) continue;
      run.push_back(rows);
      sum += weight;
    }
    end_run();
  }
  return std::move(planner.plan);
}

DeleteMerges plan_delete_merges(const Survey& survey) {
  DeleteMerges merges;
  Allowance allowance;
  for (const Survey::PartitionFiles& partition : survey.partitions) {
    if (partition.deletes.empty()) continue;
    auto chosen = delete_files_to_merge(partition.deletes, allowance);
    if (!chosen.empty()) merges.push_back(std::move(chosen));
  }
  return merges;
}

}  // namespace streammill::lake

#include "land/keyed/truncates.h"

#include <arrow/type.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "lake/values.h"
#include "schema/landed_names.h"
#include "schema/names.h"

namespace streammill::land {
namespace {

constexpr int memo_version = 1;

template <class Number>
nlohmann::json to_json(std::optional<Number> number) {
  return number ? nlohmann::json(*number) : nlohmann::json();
}

template <class Number>
std::optional<Number> from_json(const nlohmann::json& number) {
  return number.is_null() ? std::nullopt : std::optional(number.get<Number>());
}

/// Whether a column of the file may hold more than `limit`.
bool may_exceed(const lake::DataFile& file, const arrow::Schema& columns, std::string_view name,
                std::optional<std::int64_t> limit) {
  const auto field = columns.GetFieldByName(std::string(name));
  if (!field || !limit) return false;
  const auto stats = file.stats.find(lake::id_of(*field));
  if (stats == file.stats.end()) return true;
  if (!stats->second.upper) return stats->second.nulls != file.rows;
  return lake::as_integer(*stats->second.upper).value_or(std::numeric_limits<std::int64_t>::max()) >
         *limit;
}

}  // namespace

bool Truncates::Truncate::precedes(const Stamp& other, MessageNumber other_message) const {
  const bool arrived_first = !message || *message < other_message;
  if (other.partition == stamp.partition) return arrived_first;
  const std::strong_ordering order = order_across_partitions(stamp, other);
  return std::is_eq(order) ? arrived_first : std::is_lt(order);
}

bool Truncates::Truncate::admits(const Stamp& other, MessageNumber other_message) {
  if (passed.contains(other.partition)) return true;
  if (!precedes(other, other_message)) return false;
  passed.insert(other.partition);
  return true;
}

Truncates::Truncates(const std::string& memo, ChangeList& list) {
  const auto keep_admitted = [&](Truncate& truncate) {
    std::size_t kept = 0;
    for (const Change& change : list.changes) {
      if (truncate.admits(list.stamp_of(change), change.message)) list.changes[kept++] = change;
    }
    list.changes.resize(kept);
  };
  if (!memo.empty()) keep_admitted(latest_.emplace(parse(memo)));

  for (const Change& change : list.changes) {
    if (change.action != Action::truncate) continue;
    const Stamp stamp = list.stamp_of(change);
    std::erase_if(of_batch_,
                  [&](const Truncate& other) { return other.stamp.partition == stamp.partition; });
    of_batch_.push_back({.stamp = stamp, .message = change.message});
  }
  if (of_batch_.empty()) return;

  std::erase_if(list.changes,
                [](const Change& change) { return change.action == Action::truncate; });
  latest_.reset();
  for (Truncate& truncate : of_batch_) {
    keep_admitted(truncate);
    if (!latest_ || latest_->precedes(truncate.stamp, *truncate.message)) latest_ = truncate;
  }
}

bool Truncates::spare(const Stamp& stored) const {
  return std::ranges::all_of(of_batch_, [&](const Truncate& truncate) {
    return stored.partition != truncate.stamp.partition &&
           std::is_gt(order_across_partitions(stored, truncate.stamp));
  });
}

bool Truncates::may_spare(const lake::DataFile& file, const arrow::Schema& columns) const {
  return std::ranges::all_of(of_batch_, [&](const Truncate& truncate) {
    return may_exceed(file, columns, meta::source_position, truncate.stamp.position) ||
           may_exceed(file, columns, meta::timestamp, truncate.stamp.time_us);
  });
}

std::string Truncates::memo() const {
  if (!latest_) return "";
  nlohmann::json passed = nlohmann::json::array();
  for (const auto& partition : latest_->passed) passed.push_back(to_json(partition));
  return nlohmann::json{{"version", memo_version},
                        {"partition", to_json(latest_->stamp.partition)},
                        {"position", to_json(latest_->stamp.position)},
                        {"time-us", to_json(latest_->stamp.time_us)},
                        {"passed", std::move(passed)}}
      .dump();
}

Truncates::Truncate Truncates::parse(const std::string& memo) {
  const auto unreadable = [&] {
    return Error(ErrorCode::unsupported_table,
                 fmt("the table's record of its last truncate, {}, is damaged or from a later "
                     "streammill. Upgrade streammill, or land the table again with --rebuild.",
                     in_quotes(memo)));
  };
  try {
    const auto document = nlohmann::json::parse(memo);
    if (document.at("version") != memo_version) throw unreadable();
    Truncate truncate{.stamp = {.partition = from_json<PartitionId>(document.at("partition")),
                                .position = from_json<std::int64_t>(document.at("position")),
                                .time_us = from_json<std::int64_t>(document.at("time-us"))}};
    for (const nlohmann::json& partition : document.at("passed"))
      truncate.passed.insert(from_json<PartitionId>(partition));
    return truncate;
  } catch (const nlohmann::json::exception&) {
    throw unreadable();
  }
}

}  // namespace streammill::land

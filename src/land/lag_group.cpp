#include "land/lag_group.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/text.h"
#include "lake/relocation.h"

namespace streammill::land {
namespace {

constexpr Duration between_moves = std::chrono::seconds(5);
constexpr Duration between_failures = std::chrono::minutes(1);

/// Without dots, which NATS does not allow.
std::string name_for(const PipelineSpec& spec) {
  std::string table = spec.tables.front().text();
  std::ranges::replace(table, '.', '-');
  return fmt("{}-{}", spec.group_id.empty() ? "streammill" : spec.group_id, table);
}

/// The group may then have let go of messages that the table needs again.
bool was_rewound(const lake::Metadata& table, const std::string& topic) {
  const TimePoint current = Checkpoint::of(table.properties, topic).time;
  return std::ranges::any_of(table.snapshots, [&](const lake::Snapshot& snapshot) {
    return Checkpoint::of(snapshot.summary, topic).time > current;
  });
}

/// Likewise, until a table from a backup has landed something itself.
bool was_restored(const lake::Metadata& table, const std::string& topic) {
  const Duration restored(
      std::strtoll(table.property(lake::restored_property).c_str(), nullptr, 10));
  return restored > Duration::zero() &&
         Checkpoint::of(table.properties, topic).time <= TimePoint(restored);
}

}  // namespace

LagGroup::LagGroup(Broker& broker, const PipelineSpec& spec, const Retention& retention)
    : broker_(&broker), topic_(spec.topic), retains_(retention.needs_group) {
  // What a rebuild has read is not safe until it is published.
  if (!spec.rebuilds && (retains_ || !spec.group_id.empty())) name_ = name_for(spec);
}

Positions LagGroup::held(const lake::Metadata& table, Call& call) {
  if (!retains_ || name_.empty() || was_rewound(table, topic_) || was_restored(table, topic_))
    return {};
  try {
    return broker_->groups().positions(topic_, name_, call);
  } catch (const Error& error) {
    // Another worker is moving it just now.
    if (error.code() != ErrorCode::group_in_use) throw;
    return {};
  }
}

std::string LagGroup::move(TimePoint now, bool at_once, Call& call) {
  if (name_.empty() || wanted_ == told_) return "";
  const bool is_early = last_tried_ && now >= *last_tried_ &&
                        now - *last_tried_ < (failing_ ? between_failures : between_moves);
  if (is_early && !at_once) return "";
  last_tried_ = now;
  try {
    broker_->groups().commit(topic_, name_, wanted_, call);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::cancelled) throw;
    if (std::exchange(failing_, true)) return "";
    return fmt("Landing goes on, but group {}, which {}, cannot be moved: {}", in_quotes(name_),
               retains_ ? "keeps the messages that have not landed" : "shows its lag",
               error.what());
  }
  told_ = wanted_;
  failing_ = false;
  return "";
}

}  // namespace streammill::land

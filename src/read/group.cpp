#include "read/group.h"

#include <algorithm>

#include "base/text.h"

namespace streammill {
namespace {

std::string first_of(const std::vector<std::string>& gaps) {
  if (gaps.size() == 1) return gaps.front();
  return fmt("{} (and {})", gaps.front(), counted(std::ssize(gaps) - 1, "other partition"));
}

}  // namespace

std::optional<GroupOptions> GroupOptions::parse(const std::optional<std::string>& id,
                                                std::string_view on_gap) {
  if (on_gap != "fail" && on_gap != "skip") {
    throw Error(ErrorCode::invalid_argument,
                fmt("on_gap is {}, but must be 'fail' or 'skip'.", in_quotes(on_gap)));
  }
  if (!id) return std::nullopt;
  constexpr std::size_t longest = 1000;
  if (trim(*id).empty() || id->size() > longest || printable(*id) != *id) {
    throw Error(ErrorCode::invalid_argument,
                fmt("group_id must be 1 to {} printable characters. Leave it out to read without "
                    "a group.",
                    with_commas(longest)));
  }
  return GroupOptions{.id = *id, .skip_gaps = on_gap == "skip"};
}

Positions group_start(Reader& reader, const ReadOptions& options, const Positions& committed,
                      std::vector<std::string>& warnings, Call& call) {
  const Selection& selection = options.selection;
  const std::string group = in_quotes(options.group->id);
  Positions start;
  if (committed.empty() && selection.offset.newest_first && !selection.since) {
    for (const PartitionId id : reader.partitions()) start[id] = reader.end_of(id);
    warnings.push_back(
        fmt("Group {} is new to {}, so it starts at the end and this read is empty. To begin "
            "with what the topic holds, give a new group offset 'earliest'.",
            group, in_quotes(selection.topic)));
    return start;
  }
  std::vector<std::string> gaps;
  for (const auto& [id, position] : committed) {
    const bool exists = std::ranges::binary_search(reader.partitions(), id);
    if (!exists && !selection.chosen_partitions().empty()) continue;
    const Continuity gap =
        exists ? reader.continuity(id, position, call) : reader.continuity_of_removed(id, position);
    if (exists && gap.state != Continuity::State::lost) start[id] = position;
    if (gap.state == Continuity::State::intact) continue;
    gaps.push_back(fmt("{}[{}] at {}{}", selection.topic, id, gap.detail,
                       gap.state == Continuity::State::lost ? "" : ", so messages may be missing"));
  }
  if (gaps.empty()) return start;
  if (!options.group->skip_gaps) {
    throw Error(ErrorCode::offset_out_of_range,
                fmt("group {} cannot resume {}. Set on_gap to 'skip' to accept the loss and go "
                    "on from what is left.",
                    group, first_of(gaps)));
  }
  warnings.push_back(
      fmt("Group {} could not resume {}. It went on from what is left.", group, first_of(gaps)));
  return start;
}

void commit(Broker& broker, const GroupCommit& commit, Call& call) {
  const Positions now = broker.groups().positions(commit.topic, commit.group, call);
  const auto at = [](const Positions& positions, PartitionId id) {
    return positions.contains(id) ? std::optional(positions.at(id)) : std::nullopt;
  };
  Positions after = commit.after;
  for (auto& [id, position] : after) {
    const std::optional<Position> found = at(now, id);
    if (found == at(commit.before, id)) continue;
    // Pulsar moves a group over transaction markers by itself, which takes none of these rows.
    const std::optional<Position> taken = at(commit.after_first, id);
    if (found > at(commit.before, id) && (!taken || found < taken)) {
      position = std::max(position, *found);
      continue;
    }
    throw Error(ErrorCode::group_in_use,
                fmt("someone else moved group {} in {}[{}] since these rows were read, so nothing "
                    "was committed. Give a group one reader at a time, or split it by partitions.",
                    in_quotes(commit.group), commit.topic, id));
  }
  broker.groups().commit(commit.topic, commit.group, after, call);
}

}  // namespace streammill

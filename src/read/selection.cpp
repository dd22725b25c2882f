#include "read/selection.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "message/naming.h"

namespace streammill {
namespace {

[[noreturn]] void refuse(const std::string& message) {
  throw Error(ErrorCode::invalid_argument, message);
}

}  // namespace

StartOffset StartOffset::parse(std::string_view text) {
  const std::string word = lower_case(trim(text));
  if (word == "latest" || word == "earliest") return {.newest_first = word == "latest"};
  StartOffset start{.newest_first = false};
  for (const std::string& pair : split(text, ',')) {
    const std::size_t colon = pair.find(':');
    const std::optional<PartitionId> partition = parse_partition(pair.substr(0, colon));
    if (colon == std::string::npos || !partition) {
      refuse(
          fmt("offset is {}, but must be 'latest', 'earliest', or offsets by partition such as "
              "'0:1500,1:earliest'.{}",
              in_quotes(text), did_you_mean(word, {{"latest", "earliest"}})));
    }
    if (!start.by_partition.emplace(*partition, trim(pair.substr(colon + 1))).second) {
      refuse(fmt("offset names partition {} twice. Give each partition one offset.", *partition));
    }
  }
  return start;
}

std::vector<PartitionId> parse_partitions(std::span<const std::string> names) {
  std::vector<PartitionId> partitions;
  for (const std::string& name : names) {
    const std::optional<PartitionId> partition = parse_partition(name);
    if (!partition) {
      refuse(
          fmt("{} is not a partition. Give a whole number from 0 up, or a name that "
              "_sm_partition shows.",
              in_quotes(name)));
    }
    partitions.push_back(*partition);
  }
  return partitions;
}

void Selection::validate() const {
  if (limit && *limit < 0) {
    refuse(
        fmt("limit is {}, but cannot be negative. For every message, give None (or --limit "
            "all).",
            *limit));
  }
  if (since && until && *since > *until) {
    refuse(fmt("since ({}) is later than until ({}). Swap them.", format_time(*since),
               format_time(*until)));
  }
  if (!partitions) return;
  if (partitions->empty()) refuse("partitions is empty. Name some, or leave it out to read all.");
  for (const auto& [partition, ignored] : offset.by_partition) {
    if (std::ranges::find(*partitions, partition) != partitions->end()) continue;
    refuse(
        fmt("offset names partition {}, which partitions leaves out. Name it in both or "
            "neither.",
            partition));
  }
}

std::vector<PartitionId> Selection::chosen_partitions() const {
  if (partitions) return *partitions;
  std::vector<PartitionId> named;
  named.reserve(offset.by_partition.size());
  for (const auto& [partition, ignored] : offset.by_partition) named.push_back(partition);
  return named;
}

}  // namespace streammill

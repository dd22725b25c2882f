#include "broker/lookups.h"

#include <algorithm>

#include "base/text.h"
#include "net/http.h"

namespace streammill {

Error no_such_topic(std::string_view topic, std::string_view address,
                    std::span<const std::string> known) {
  return {ErrorCode::topic_not_found,
          fmt("there is no topic {} at {}.{} List the topics with topics() or `streammill topics`.",
              in_quotes(topic), address, did_you_mean(topic, known))};
}

Error foreign_position(std::string_view topic) {
  return {ErrorCode::invalid_argument,
          fmt("the stored position for {} is damaged, or from another kind of broker. Start again "
              "without it.",
              in_quotes(topic))};
}

Error live_members(std::string_view group) {
  return {ErrorCode::group_in_use,
          fmt("group {} has live members, and reading as it would take their messages. Stop "
              "them, or choose another group_id.",
              in_quotes(group))};
}

ConnectionFailure as_connection_failure(const HttpFailure& failure) {
  ConnectionStep step = ConnectionStep::connection;
  if (failure.stage() == HttpFailure::Stage::name_lookup) step = ConnectionStep::name_lookup;
  if (failure.stage() == HttpFailure::Stage::tls) step = ConnectionStep::tls;
  return {failure.code(), step, failure.what()};
}

std::vector<PartitionId> choose_partitions(std::vector<PartitionId> existing,
                                           const ReaderOptions& options) {
  if (options.partitions.empty()) return existing;
  for (const PartitionId id : options.partitions) {
    if (std::ranges::binary_search(existing, id)) continue;
    throw Error(ErrorCode::invalid_argument,
                fmt("topic {} has no partition {}.{}", in_quotes(options.topic), id,
                    existing.empty()
                        ? ""
                        : fmt(" Its partitions are {} to {}.", existing.front(), existing.back())));
  }
  std::erase_if(existing, [&](PartitionId id) {
    return std::ranges::find(options.partitions, id) == options.partitions.end();
  });
  return existing;
}

}  // namespace streammill

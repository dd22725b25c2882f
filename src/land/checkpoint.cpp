#include "land/checkpoint.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/base64.h"
#include "base/json.h"
#include "base/text.h"

namespace streammill::land {
namespace {

using Json = nlohmann::json;

constexpr int checkpoint_format = 1;

[[noreturn]] void refuse(const std::string& topic, std::string_view cause) {
  throw Error(ErrorCode::unsupported_table,
              fmt("the table's checkpoint in {} {}", in_quotes(topic), cause));
}

[[noreturn]] void refuse_damaged(const std::string& topic) {
  refuse(topic, "is damaged. Rewind the table to an earlier version, or rebuild it.");
}

Checkpoint from_json(const Json& document, const std::string& topic) {
  if (integer_of<int>(document.at("format")) > checkpoint_format) {
    refuse(topic, "is from a newer streammill. Upgrade streammill.");
  }
  const auto bytes = [&](const Json& encoded) {
    std::string decoded;
    if (!from_base64(encoded.get<std::string>(), decoded)) refuse_damaged(topic);
    return decoded;
  };
  const auto partition = [&](const std::string& name) {
    const std::optional<PartitionId> id = parse_partition(name);
    if (!id) refuse_damaged(topic);
    return *id;
  };
  Checkpoint checkpoint{
      .bookmark = {.topic = topic, .identity = bytes(document.at("topic_id"))},
      .memo = document.value("memo", ""),
      .time = TimePoint(Duration(integer_of<std::int64_t>(document.at("time_ms"))))};
  for (const auto& [name, position] : document.at("positions").items()) {
    checkpoint.bookmark.positions[partition(name)] = {bytes(position)};
  }
  const Json watermarks = document.value("watermarks_ms", Json::object());
  for (const auto& [name, time] : watermarks.items()) {
    checkpoint.watermarks[partition(name)] = TimePoint(Duration(integer_of<std::int64_t>(time)));
  }
  return checkpoint;
}

template <class ByPartition>
void keep(ByPartition& values, std::span<const PartitionId> partitions, bool among) {
  std::erase_if(values, [&](const auto& value) {
    return among != (partitions.empty() || std::ranges::count(partitions, value.first) > 0);
  });
}

}  // namespace

std::string Checkpoint::property_for(std::string_view topic) {
  return std::string(lake::property::checkpoint_prefix) + printable(topic);
}

Checkpoint Checkpoint::of(const lake::Properties& properties, const std::string& topic) {
  const auto found = properties.find(property_for(topic));
  if (found == properties.end()) return {.bookmark = {.topic = topic}};
  try {
    return from_json(Json::parse(found->second), topic);
  } catch (const Json::exception&) {
    refuse_damaged(topic);
  }
}

std::string Checkpoint::text() const {
  Json document{{"format", checkpoint_format},
                {"topic_id", to_base64(bookmark.identity)},
                {"time_ms", time.time_since_epoch().count()},
                {"positions", Json::object()}};
  for (const auto& [id, position] : bookmark.positions) {
    document["positions"][std::to_string(id)] = to_base64(position.bytes);
  }
  for (const auto& [id, watermark] : watermarks) {
    document["watermarks_ms"][std::to_string(id)] = watermark.time_since_epoch().count();
  }
  if (!memo.empty()) document["memo"] = memo;
  return document.dump();
}

Checkpoint Checkpoint::only(std::span<const PartitionId> partitions) const {
  Checkpoint share = *this;
  keep(share.bookmark.positions, partitions, true);
  keep(share.watermarks, partitions, true);
  return share;
}

Checkpoint Checkpoint::advanced(std::span<const PartitionId> partitions, const Checkpoint& start,
                                Checkpoint end) const {
  const Checkpoint share = only(partitions);
  // A worker that has yet to commit may find that another has named the topic for it.
  const bool same_topic = bookmark.identity == start.bookmark.identity ||
                          (share.empty() && bookmark.may_be_in(end.bookmark.identity));
  if (!same_topic || share.bookmark.positions != start.bookmark.positions) {
    throw Error(ErrorCode::commit_conflict,
                fmt("the table's place in {} was moved by another worker, or by a rewind.",
                    in_quotes(bookmark.topic)));
  }
  if (!bookmark.may_be_in(end.bookmark.identity)) return end;

  Checkpoint others = *this;
  keep(others.bookmark.positions, partitions, false);
  keep(others.watermarks, partitions, false);
  end.bookmark.positions.merge(others.bookmark.positions);
  end.watermarks.merge(others.watermarks);
  if (end.bookmark.identity.empty()) end.bookmark.identity = bookmark.identity;
  return end;
}

}  // namespace streammill::land

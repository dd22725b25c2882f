#include "broker/kinesis/api.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "broker/lookups.h"

namespace streammill::kinesis {
namespace {

using nlohmann::json;

void check_stream_name(const std::string& name) {
  constexpr std::size_t longest = 128;
  constexpr std::string_view allowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
  if (name.empty() || name.size() > longest ||
      name.find_first_not_of(allowed) != std::string::npos) {
    throw Error(ErrorCode::invalid_argument,
                fmt("{} cannot be a Kinesis stream. A name has 1 to {} letters, digits, '.', '_' "
                    "or '-'.",
                    in_quotes(name), longest));
  }
}

TimePoint server_time(const HttpReply& reply) {
  // Skips the weekday and reads the month itself, as strptime would follow the locale.
  constexpr std::string_view months = "JanFebMarAprMayJunJulAugSepOctNovDec";
  const std::vector<std::string> words = split(reply.header("date"), ' ');
  if (words.size() != 6 || months.find(words[2]) == std::string_view::npos) return wall_clock_now();
  try {
    return parse_time(
        fmt("{}-{:02}-{}T{}Z", words[3], (months.find(words[2]) / 3) + 1, words[1], words[4]), {});
  } catch (const Error&) {
    return wall_clock_now();
  }
}

/// Emulators send null for what AWS leaves out.
bool has(const json& object, const char* name) {
  return object.contains(name) && !object.at(name).is_null();
}

std::string_view remedy(const HttpFailure& failure) {
  if (failure.code() == ErrorCode::timeout) return "Raise the timeout.";
  if (failure.code() == ErrorCode::tls) {
    return "If it has a private authority, name that in SSL_CERT_FILE.";
  }
  return "Check the profile's region and endpoint_url, and the network.";
}

}  // namespace

TimePoint from_epoch_seconds(double seconds) {
  return TimePoint(Duration(std::llround(std::clamp(seconds, 0.0, 1e11) * 1000)));
}

std::string Stream::identity() const {
  return fmt("{}@{}", arn, created.time_since_epoch().count());
}

Api::Api(const KinesisOptions& options)
    : address_(options.address),
      is_emulator_(options.endpoint_url.starts_with("http:")),
      service_({.name = "kinesis",
                .target = "Kinesis_20131202",
                .endpoint_url = options.endpoint_url,
                .identity = options.identity}) {}

HttpReply Api::send(std::string_view action, std::string body, const AwsService::Retries& retries,
                    Call& call) {
  try {
    return service_.call(action, std::move(body), retries, call);
  } catch (const HttpFailure& failure) {
    throw HttpFailure(failure.code(), failure.stage(),
                      fmt("{}. {}", failure.what(), remedy(failure)));
  }
}

json Api::ask(std::string_view action, const json& request, const AwsService::Retries& retries,
              Call& call) {
  json reply = json::parse(send(action, request.dump(), retries, call).body, nullptr, false);
  if (!reply.is_object()) throw nonsense();
  return reply;
}

Error Api::nonsense() const {
  return {ErrorCode::broker,
          fmt("{} does not answer as Kinesis does. Check the profile's endpoint_url.", address_)};
}

json Api::ask_about(const std::string& name, std::string_view action, const json& request,
                    Call& call, TimePoint* seen) {
  check_stream_name(name);
  try {
    const HttpReply reply = send(action, request.dump(), lookup_retries, call);
    if (seen != nullptr) *seen = server_time(reply);
    return json::parse(reply.body);
  } catch (const AwsError& error) {
    if (error.type() != "ResourceNotFoundException") throw;
  }
  std::vector<std::string> known;
  try {
    known = streams(call);
  } catch (const AwsError& error) {
    if (error.code() != ErrorCode::authorization) throw;
  }
  throw no_such_topic(name, address_, known);
}

std::vector<std::string> Api::streams(Call& call) try {
  std::vector<std::string> names;
  for (json request{{"Limit", 100}};; request["ExclusiveStartStreamName"] = names.back()) {
    const json page = ask("ListStreams", request, lookup_retries, call);
    const json& listed = page.at("StreamNames");
    for (const json& name : listed) names.push_back(name.get<std::string>());
    if (listed.empty() || !page.at("HasMoreStreams").get<bool>()) break;
  }
  std::ranges::sort(names);
  return names;
} catch (const json::exception&) {
  throw nonsense();
}

Stream Api::stream(const std::string& name, Call& call) try {
  Stream stream{.name = name};
  const json summary =
      ask_about(name, "DescribeStreamSummary", {{"StreamName", name}}, call, &stream.seen)
          .at("StreamDescriptionSummary");
  stream.seen_here = std::chrono::steady_clock::now();
  stream.arn = summary.at("StreamARN").get<std::string>();
  stream.status = summary.at("StreamStatus").get<std::string>();
  stream.created = from_epoch_seconds(summary.at("StreamCreationTimestamp").get<double>());
  stream.retention = std::chrono::hours(summary.at("RetentionPeriodHours").get<int>());
  stream.ignores_keys = summary.value("RecordDistributionStrategy", json()) == "AUTO";
  if (has(summary, "MaxRecordSizeInKiB")) {
    stream.max_record_bytes = summary.at("MaxRecordSizeInKiB").get<std::size_t>() * kibibyte;
  }
  return stream;
} catch (const json::exception&) {
  throw nonsense();
}

std::vector<Shard> Api::shards(const std::string& name, Call& call) try {
  const auto id_of = [this](const json& text) {
    const std::optional<PartitionId> id = parse_partition(text.get<std::string>());
    if (!id) throw nonsense();
    return *id;
  };
  std::vector<Shard> shards;
  for (json request{{"StreamName", name}};;) {
    const json page = ask_about(name, "ListShards", request, call);
    for (const json& listed : page.at("Shards")) {
      const json& keys = listed.at("HashKeyRange");
      Shard& shard = shards.emplace_back(
          Shard{.id = id_of(listed.at("ShardId")),
                .closed = has(listed.at("SequenceNumberRange"), "EndingSequenceNumber"),
                .first_hash_key = keys.at("StartingHashKey").get<std::string>(),
                .last_hash_key = keys.at("EndingHashKey").get<std::string>()});
      for (const char* parent : {"ParentShardId", "AdjacentParentShardId"}) {
        if (has(listed, parent)) shard.parents.push_back(id_of(listed.at(parent)));
      }
    }
    if (!has(page, "NextToken")) break;
    request = {{"NextToken", page.at("NextToken")}};
  }
  std::ranges::sort(shards, {}, &Shard::id);
  return shards;
} catch (const json::exception&) {
  throw nonsense();
}

}  // namespace streammill::kinesis

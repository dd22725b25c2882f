#pragma once

#include <atomic>
#include <cstddef>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "broker/kinesis/kinesis_broker.h"
#include "broker/kinesis/place.h"
#include "broker/patience.h"
#include "net/aws_service.h"

namespace streammill::kinesis {

constexpr Naming naming{
    .text_offsets = true, .partition_prefix = "shardId-", .partition_digits = 12};

constexpr AwsService::Retries lookup_retries{.unreachable = lookup_patience.all_down,
                                             .silent = lookup_patience.silent};
constexpr AwsService::Retries transfer_retries{.unreachable = transfer_patience.all_down};

/// Covers the Date header's whole seconds, and records that arrive a little out of order.
constexpr Duration clock_slack = std::chrono::seconds(3);

struct Shard {
  PartitionId id = 0;
  std::vector<PartitionId> parents;
  bool closed = false;
  std::string first_hash_key;
  std::string last_hash_key;
};

struct Stream {
  std::string name;
  std::string arn;
  std::string status;
  TimePoint created;
  Duration retention{};
  std::size_t max_record_bytes = mebibyte;
  /// Kinesis chooses each record's shard itself, whatever its key.
  bool ignores_keys = false;
  /// By the server's clock, which the records are stamped by. Up to a second early.
  TimePoint seen;
  std::chrono::steady_clock::time_point seen_here;

  [[nodiscard]] std::string identity() const;
  /// An instant or the horizon, fit to be stored.
  [[nodiscard]] Place lasting(Place::Kind kind, TimePoint time) const {
    const auto hours = std::chrono::floor<std::chrono::hours>(retention).count();
    return {.kind = kind, .row = static_cast<std::uint32_t>(hours), .time = time};
  }
  [[nodiscard]] TimePoint server_now() const {
    return seen + std::chrono::floor<Duration>(std::chrono::steady_clock::now() - seen_here);
  }
};

/// Kinesis's requests, with its failures as streammill's Errors. Thread-safe.
class Api {
 public:
  explicit Api(const KinesisOptions& options);

  HttpReply send(std::string_view action, std::string body, const AwsService::Retries& retries,
                 Call& call);
  nlohmann::json ask(std::string_view action, const nlohmann::json& request,
                     const AwsService::Retries& retries, Call& call);

  /// Sorted.
  std::vector<std::string> streams(Call& call);
  /// These two throw topic_not_found, suggesting near names.
  Stream stream(const std::string& name, Call& call);
  /// Ascending, closed ones included until their records expire.
  std::vector<Shard> shards(const std::string& name, Call& call);

  /// The error for a reply that is not what Kinesis sends.
  [[nodiscard]] Error nonsense() const;

  /// AWS itself is only reached over TLS, and only it limits the calls to a shard.
  [[nodiscard]] bool is_emulator() const { return is_emulator_; }
  /// Set once the server has failed to answer a request for an iterator by time.
  std::atomic<bool> lacks_time_index = false;

 private:
  nlohmann::json ask_about(const std::string& name, std::string_view action,
                           const nlohmann::json& request, Call& call, TimePoint* seen = nullptr);

  std::string address_;
  bool is_emulator_;
  AwsService service_;
};

TimePoint from_epoch_seconds(double seconds);

}  // namespace streammill::kinesis

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "broker/pulsar/place.h"

namespace streammill::pulsar {

/// BaseCommand.Type of PulsarApi.proto, which is also the tag of the command's body.
enum class Kind : std::uint8_t {
  other = 0,
  connect = 2,
  connected = 3,
  subscribe = 4,
  producer = 5,
  send = 6,
  send_receipt = 7,
  send_error = 8,
  message = 9,
  ack = 10,
  flow = 11,
  success = 13,
  error = 14,
  close_producer = 15,
  close_consumer = 16,
  producer_success = 17,
  ping = 18,
  pong = 19,
  partitions = 21,
  partitions_response = 22,
  lookup = 23,
  lookup_response = 24,
  seek = 28,
  last_id = 29,
  last_id_response = 30,
  topics = 32,
  topics_response = 33,
  ack_response = 38,
};

/// Those of ServerError that need an answer of their own.
enum class Refusal : std::uint8_t {
  unknown = 0,
  metadata = 1,
  persistence = 2,
  authentication = 3,
  authorization = 4,
  consumer_busy = 5,
  service_not_ready = 6,
  topic_not_found = 11,
  too_many_requests = 14,
  invalid_topic_name = 17,
  not_allowed = 22,
};

/// Any command from a broker. Each kind sets only its own members.
struct Reply {
  Kind kind = Kind::other;
  std::optional<std::int64_t> request;
  /// The consumer or producer that it is for, unless it answers a request.
  std::optional<std::int64_t> handle;
  std::optional<Refusal> refusal;
  /// Why it refused, or the name that it gave a producer.
  std::string text;
  /// Partitions, a sequence id or the size limit.
  std::int64_t number = 0;

  /// A message's entry, or the last one that can be delivered. Nothing if there is none.
  std::optional<Place> entry;
  /// How many messages the last entry holds.
  std::int64_t batch_size = 1;
  /// Just after all that the subscription has acknowledged.
  Place mark;
  /// How many of a batch's first messages the subscription has acknowledged.
  std::int64_t acknowledged = 0;
  /// A message's entry as it is stored.
  std::string payload;

  std::vector<std::string> topics;

  struct Owner {
    std::string url;
    std::string tls_url;
    /// Only the broker to ask next.
    bool redirect = false;
    bool authoritative = false;
    bool through_proxy = false;
  };
  Owner owner;

  /// The broker can look for a topic without creating it.
  bool can_look_only = false;
};

/// `frame` is without its leading size. Throws if it is malformed.
Reply parse_reply(std::string_view frame);

}  // namespace streammill::pulsar

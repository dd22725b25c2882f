#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "broker/pulsar/place.h"
#include "broker/pulsar/pulsar_broker.h"
#include "net/http.h"

namespace streammill::pulsar {

/// A durable subscription in one partition.
struct SubscriptionStats {
  std::string name;
  std::int32_t consumers = 0;
  /// In entries, so a batch counts once.
  std::int64_t backlog = 0;
  std::optional<Place> mark;
  /// The place inside a batch that streammill noted with the cursor.
  std::optional<Place> noted;
};

/// The names of a cursor's notes.
constexpr std::string_view ledger_note = "streammill.ledger";
constexpr std::string_view entry_note = "streammill.entry";
constexpr std::string_view index_note = "streammill.index";

[[nodiscard]] bool is_lack_of_rights(const Error& error);

/// The REST API at admin_url, for the little that the binary protocol cannot tell. Each `topic` is
/// a partition's full name. Thread-safe.
class Admin {
 public:
  /// Throws ConnectionFailure unless it answers, and lets this user in.
  void check(const PulsarAccess& access, Call& call);

  std::vector<SubscriptionStats> subscriptions(const PulsarAccess& access, const std::string& topic,
                                               Call& call);

  /// "" without admin_url or the right to ask, and before Pulsar 4.1.
  std::string creation_time(const PulsarAccess& access, const std::string& topic, Call& call);

 private:
  HttpReply get(const PulsarAccess& access, std::string_view path, Call& call);
  HttpReply get_patiently(const PulsarAccess& access, std::string_view path, Call& call);
  nlohmann::json about(const PulsarAccess& access, const std::string& topic, std::string_view what,
                       Call& call);

  HttpClient http_;
};

}  // namespace streammill::pulsar

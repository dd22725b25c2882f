#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/accounts.h"

/// Sessions and API tokens. The store has only a digest of each one's secret.
namespace streammill::server {

constexpr Duration session_lifetime = std::chrono::days(14);
constexpr std::int64_t most_token_days = 3650;

struct Credential {
  enum class Kind : std::uint8_t { session, token };

  std::int64_t id = 0;
  Kind kind = Kind::token;
  std::int64_t user = 0;
  std::string name;
  TimePoint created;
  std::optional<TimePoint> expires;
};

/// Saves it and sets its id. Gives its secret, which cannot be had again.
std::string issue(Store& store, Credential& credential);

/// Each of these finds one that has expired, too.
std::optional<Credential> find_credential(Store& store, std::int64_t id);
std::vector<Credential> list_tokens(Store& store, std::int64_t user);

struct Bearer {
  Caller caller;
  Credential credential;
};
std::optional<Bearer> find_bearer(Store& store, const std::string& digest);

void revoke(Store& store, std::int64_t id);
void end_other_sessions(Store& store, std::int64_t user, std::int64_t kept);
/// Gives an account another password, and ends all its sessions and tokens.
void reset_password(Store& store, const std::string& user, const std::string& hash);

}  // namespace streammill::server

#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/call.h"
#include "base/clock.h"
#include "server/access.h"
#include "server/metrics.h"
#include "server/refusal.h"
#include "server/schema.h"

namespace streammill::server {

/// What a handler is given. Access has been checked, and the parameters and body fit their schemas.
struct Request {
  Caller caller;
  /// Those of the path and of the query string, by name.
  Json parameters = Json::object();
  Json body;
  /// Cancelled when the server stops.
  Call call;
  std::filesystem::path home;
  TimePoint now;
  /// The client's IP address.
  std::string address;
  /// The id of the session or token that came with it, or 0.
  std::int64_t credential = 0;

  /// What the audit log gets if the handler returns. Never a secret, a row or the text of a query.
  struct Audit {
    /// Starts as the route's id, or as "", which records nothing, if the route changes nothing.
    std::string action;
    /// Starts as the path's parameters, joined by "/".
    std::string target;
    std::string detail;
  };
  Audit audit;

  [[nodiscard]] std::string text(const std::string& parameter) const {
    return parameters.at(parameter).get<std::string>();
  }
  /// The path's {id}.
  [[nodiscard]] std::int64_t id() const { return parameters.at("id").get<std::int64_t>(); }
};

/// 200 with a body, or 204 without.
struct Reply {
  Reply() = default;
  explicit Reply(const Json& value);
  /// What is already written out, such as a result that many viewers share.
  static Reply written(std::string text);

  std::string body;
  /// Gives the browser this session, or ends its session if empty.
  std::optional<std::string> session;
};

enum class Method : std::uint8_t { get, post, put, patch, remove };

std::string_view name_of(Method method);

/// The one declaration of a route, from which come its checks and its part of the OpenAPI document.
struct Route {
  /// As in "profiles.save": the operationId, and the action in the audit log. Its first word is the
  /// operation's tag.
  std::string id;
  Method method = Method::get;
  /// As in "/api/profiles/{profile}". {id} and {number} are integers, and the others text. A
  /// {profile} or {namespace} that the caller does not see is refused before the handler runs.
  std::string path;
  std::string summary;
  Need need = Need::admin;
  /// The parameters of the query string.
  Schema::Fields query;
  std::optional<Schema> request;
  std::optional<Schema> response;
  /// For a POST that changes nothing, and so is not audited. A GET never changes anything.
  bool only_reads = false;
  /// It runs SQL or waits for a broker, so it counts towards the limits on concurrent queries.
  bool slow = false;
  /// Its answer holds credentials, so it is refused unless the way back is private.
  bool gives_secrets = false;
  std::string media_type = "application/json";
  /// Runs on many threads at once.
  std::function<Reply(Request&)> handle;
};

/// All that a server offers. It is filled before the first request. What the functions capture
/// lives until the last has been answered.
struct Api {
  std::filesystem::path home;
  std::shared_ptr<Clock> clock;
  std::vector<Route> routes;
  /// Each adds its figures to a scrape of /metrics, which only administrators may read.
  std::vector<std::function<void(Metrics&)>> metrics;

  void add(Route route) { routes.push_back(std::move(route)); }
};

}  // namespace streammill::server

#include "server/dispatcher.h"

#include <chrono>
#include <typeinfo>

#include "base/error.h"
#include "base/text.h"
#include "server/audit.h"
#include "server/body.h"
#include "server/core_routes.h"
#include "server/gzip.h"
#include "server/openapi.h"
#include "server/secrecy.h"
#include "server/shown_credential.h"

namespace streammill::server {
namespace {

std::string cookie_for(const std::string& session, bool secure) {
  return fmt("{}={}; Max-Age={}; Path=/; HttpOnly; SameSite=Strict{}", session_cookie, session,
             session.empty() ? 0 : session_lifetime / std::chrono::seconds(1),
             secure ? "; Secure" : "");
}

void read_input(const HttpRequest& http, const RouteTable::Match& match, Request& request) {
  const Route& route = *match.route;
  request.parameters = match.parameters();
  request.body = read_body(http, route);
  if (route.method != Method::get && !route.only_reads) request.audit.action = route.id;
  for (const auto& [name, value] : match.path) {
    request.audit.target += request.audit.target.empty() ? value : "/" + value;
  }
}

HttpResponse response_for(const Refusal& refusal) {
  HttpResponse response{.status = refusal.status(),
                        .media_type = "application/json",
                        .body = Reply(refusal.body()).body};
  const Json details = refusal.body().at("error").value("details", Json::object());
  if (details.contains("retry_after")) {
    response.headers.emplace_back("Retry-After", details.at("retry_after").dump());
  }
  if (details.contains("allow")) response.headers.emplace_back("Allow", details.at("allow"));
  if (refusal.status() == Status::unauthorized) {
    response.headers.emplace_back("WWW-Authenticate", "Bearer");
  }
  return response;
}

}  // namespace

Dispatcher::Dispatcher(Api& api, Exposure exposure, Options options)
    : api_(&api),
      exposure_(std::move(exposure)),
      options_(std::move(options)),
      table_(api.routes),
      pages_(options_.pages, api.routes),
      bearers_(api.home),
      turns_(options_.turns) {
  api.metrics.emplace_back([this](Metrics& metrics) { report(metrics); });
}

HttpResponse Dispatcher::answer(const HttpRequest& http) {
  const auto began = std::chrono::steady_clock::now();
  Request request{.call = Call({.stop = options_.stop}),
                  .home = api_->home,
                  .address = exposure_.client_address(http)};
  std::string route = "none";
  HttpResponse response;
  try {
    exposure_.check_destination(http);
    if (pages_.takes(http)) {
      route = "pages";
      response = pages_.answer(http);
    } else {
      const RouteTable::Match match = table_.find(http.method, http.target);
      route = match.route->id;
      if (match.route->gives_secrets) exposure_.check_private(http);
      response = handle(http, match, request);
    }
  } catch (const std::exception& failure) {
    response = response_for(explain(failure, route, request.caller));
  }
  const std::scoped_lock lock(mutex_);
  Tally& tally = tallies_[{route, response.status}];
  ++tally.count;
  tally.seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
  return response;
}

HttpResponse Dispatcher::handle(const HttpRequest& http, const RouteTable::Match& match,
                                Request& request) {
  admit(http, match, request);
  read_input(http, match, request);
  std::optional<Turns::Turn> turn;
  if (match.route->slow) turn.emplace(turns_, request.caller.id());
  // Access may have been taken away meanwhile.
  if (turn && turn->waited()) admit(http, match, request);
  HttpResponse response = run(*match.route, request);
  // On one machine, compressing takes longer than it saves.
  const auto client = IpAddress::parse(request.address);
  if (client && !client->is_loopback() && accepts_gzip(http)) compress_if_large(response);
  return response;
}

void Dispatcher::admit(const HttpRequest& http, const RouteTable::Match& match, Request& request) {
  const Route& route = *match.route;
  request.now = api_->clock->now();
  request.caller = {};
  const bool asks_who = route.need != Need::nothing || route.id == welcome_route;
  const auto shown = asks_who ? shown_credential(http) : std::nullopt;
  if (route.method != Method::get) {
    exposure_.check_origin(http, shown && shown->kind == Credential::Kind::session);
  }
  if (shown) {
    const std::string digest = digest_of(shown->secret);
    std::optional<Bearer> bearer = bearers_.get(digest, [&] {
      Store store(api_->home, Store::Access::reading);
      return find_bearer(store, digest);
    });
    if (bearer && bearer->credential.kind == shown->kind &&
        request.now < bearer->credential.expires.value_or(TimePoint::max())) {
      request.caller = std::move(bearer->caller);
      request.credential = bearer->credential.id;
    }
  }

  request.caller.require(route.need);
  for (const auto& [name, value] : match.path) {
    if (name == "profile") request.caller.require_profile(value);
    if (name == "namespace") request.caller.require_namespace(value);
  }
}

HttpResponse Dispatcher::run(const Route& route, Request& request) const {
  Reply reply = route.handle(request);
  if (!request.audit.action.empty()) audit(request);
  HttpResponse response{.status = reply.body.empty() ? Status::no_content : Status::ok,
                        .media_type = route.media_type,
                        .body = std::move(reply.body)};
  if (reply.session) {
    response.headers.emplace_back("Set-Cookie", cookie_for(*reply.session, exposure_.is_secure()));
  }
  return response;
}

void Dispatcher::audit(const Request& request) const {
  const AuditEntry entry{.time = request.now,
                         .actor = request.caller.name(),
                         .address = request.address,
                         .action = request.audit.action,
                         .target = request.audit.target,
                         .detail = request.audit.detail};
  try {
    Store store(api_->home, Store::Access::writing);
    record(store, entry);
    store.commit();
  } catch (const Error& error) {
    // The change has been made, so the caller must not be told that it failed.
    options_.say(LogLevel::error,
                 fmt("the audit log lacks {} of {} by {}: {}", entry.action,
                     in_quotes(entry.target), in_quotes(entry.actor), error.what()));
  }
}

Refusal Dispatcher::explain(const std::exception& failure, const std::string& route,
                            const Caller& caller) const {
  Refusal refusal = Refusal::from(failure);
  if (refusal.status() != Status::internal) return refusal;
  // A library's own message may quote a row.
  options_.say(LogLevel::error,
               fmt("{} failed: {}", route,
                   dynamic_cast<const Error*>(&failure) ? failure.what() : typeid(failure).name()));
  if (caller.has(Need::admin)) return refusal;
  return {Status::internal, "internal",
          "the server failed. Try again, or ask an administrator to look at its log."};
}

void Dispatcher::report(Metrics& metrics) {
  metrics.gauge("queries_under_way", "Requests that are running SQL or waiting for a broker.",
                static_cast<double>(turns_.taken()));
  metrics.gauge("queries_waiting", "Requests that are waiting for a turn to run.",
                static_cast<double>(turns_.waiting()));
  const std::scoped_lock lock(mutex_);
  for (const auto& [key, tally] : tallies_) {
    const Metrics::Labels labels{{"route", key.first},
                                 {"status", std::to_string(static_cast<int>(key.second))}};
    metrics.counter("http_requests_total", "Requests answered.", static_cast<double>(tally.count),
                    labels);
    metrics.counter("http_request_seconds_total", "Time spent answering requests.", tally.seconds,
                    labels);
  }
}

}  // namespace streammill::server

#include "lake/rest_client.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/hex.h"
#include "base/json.h"
#include "base/text.h"
#include "config/catalog_settings.h"
#include "lake/json_text.h"

namespace streammill::lake {
namespace {

using nlohmann::json;

constexpr std::string_view the_catalog = "the catalog";
constexpr Duration silence = std::chrono::seconds(30);
constexpr Duration longest_token_life = std::chrono::days(365);

bool refuses_token(const HttpReply& reply) { return reply.status == 401 || reply.status == 419; }

/// Iceberg's errors are an object under "error", and OAuth2's a string.
std::string words_of(const HttpReply& reply) {
  const json document = parse_json(reply.body);
  std::string words = fmt("HTTP status {}", reply.status);
  const auto inner = document.find("error");
  for (const std::string& part :
       {text_of(document, "error"), text_of(document, "error_description"),
        text_of(inner == document.end() ? document : *inner, "message")}) {
    if (!part.empty()) words += ": " + part;
  }
  return words;
}

[[noreturn]] void refuse_reply(const HttpReply& reply, std::string_view action,
                               const RemoteAccess& access) {
  const auto error = [&](ErrorCode code, std::string_view remedy) {
    return Error(code, fmt("the catalog refused to {} with {} {}", action,
                           access.quote(words_of(reply)), remedy));
  };
  if (refuses_token(reply)) {
    throw error(ErrorCode::authentication,
                "Give a valid token or credential with `streammill catalog set`.");
  }
  if (reply.status == 403) throw error(ErrorCode::authorization, "Ask its owner for that right.");
  const bool is_its_own = parse_json(reply.body).contains("error");
  if (may_pass(reply.status) || !is_its_own) {
    throw error(ErrorCode::storage,
                "Check that it is up, and its address in `streammill catalog show`.");
  }
  throw error(ErrorCode::unsupported_table,
              "Check the table's name and properties against what this catalog allows.");
}

HttpRequest prepared(HttpRequest request, const RemoteAccess& access, const std::string& token) {
  request.tls = access.catalog_tls;
  request.patience = silence;
  std::map<std::string, std::string> headers{{"accept", "application/json"},
                                             {"content-type", "application/json"},
                                             {"x-iceberg-access-delegation", "vended-credentials"}};
  for (const auto& [name, value] : access.settings) {
    if (!name.starts_with(catalog_header_prefix)) continue;
    headers[lower_case(name.substr(catalog_header_prefix.size()))] = value;
  }
  if (!token.empty()) headers["authorization"] = "Bearer " + token;
  for (const auto& [name, value] : request.headers) headers[name] = value;
  request.headers.assign(headers.begin(), headers.end());
  return request;
}

HttpRequest token_request(const RemoteAccess& access, const std::string& client,
                          const std::string& secret) {
  const std::string catalog = without_end_slashes(access.get("uri")) + '/';
  HttpRequest request{.method = "POST",
                      .url = access.get("oauth2-server-uri"),
                      .headers = {{"content-type", "application/x-www-form-urlencoded"}},
                      .body = "grant_type=client_credentials",
                      .tls = access.catalog_tls};
  if (request.url.empty()) request.url = catalog + "v1/oauth/tokens";
  const std::string scope = access.get("scope");
  for (const auto& [name, value] : {std::pair("client_id", client),
                                    {"client_secret", secret},
                                    {"scope", scope.empty() ? "catalog" : scope},
                                    {"audience", access.get("audience")},
                                    {"resource", access.get("resource")}}) {
    if (!value.empty()) request.body += fmt("&{}={}", name, url_encoded(value));
  }
  // The catalog's headers are not for another server.
  return request.url.starts_with(catalog) ? prepared(request, access, "") : request;
}

}  // namespace

struct RestClient::Session {
  RemoteAccess access;
  std::string token;
  std::chrono::steady_clock::time_point renewal = std::chrono::steady_clock::time_point::max();
  /// Ends in a slash.
  std::string base;
};

RemoteAccess RestClient::access(Call& call, bool afresh) {
  return (afresh ? open(call) : session(call))->access;
}

std::string RestClient::encoded(const std::vector<std::string>& levels, Call& call) {
  const std::string chosen = session(call)->access.get("namespace-separator");
  return url_encoded(join(levels, chosen.empty() ? "\x1f" : percent_decoded(chosen)));
}

HttpReply RestClient::send(HttpRequest request, Call& call) {
  const std::string path = request.url;
  const auto send_in = [&](const Session& with) {
    request.url = with.base + path;
    return send_patiently(http_, prepared(request, with.access, with.token), the_catalog, call);
  };
  HttpReply reply = send_in(*session(call));
  if (!refuses_token(reply)) return reply;
  return send_in(*open(call));
}

void RestClient::refuse(const HttpReply& reply, std::string_view action) const {
  const std::shared_ptr<const Session> known = current();
  refuse_reply(reply, action, known ? known->access : source_());
}

bool RestClient::is_not_found(const HttpReply& reply) {
  if (reply.status != 404) return false;
  const json document = parse_json(reply.body);
  return document.contains("error") && document.at("error").is_object();
}

std::shared_ptr<const RestClient::Session> RestClient::current() const {
  Current& held = current_.get();
  const std::scoped_lock lock(held.mutex);
  return held.session;
}

std::shared_ptr<const RestClient::Session> RestClient::session(Call& call) {
  std::shared_ptr<const Session> known = current();
  if (known && std::chrono::steady_clock::now() < known->renewal) return known;
  return open(call);
}

// No lock is held meanwhile, so that every thread's wait can be cancelled.
std::shared_ptr<const RestClient::Session> RestClient::open(Call& call) {
  auto opened = std::make_shared<Session>(source_());
  opened->token = trim(opened->access.get("token"));
  opened->access.secrets.push_back(opened->token);
  if (!opened->access.get("credential").empty()) fetch_token(*opened, call);
  configure(*opened, call);
  Current& held = current_.get();
  const std::scoped_lock lock(held.mutex);
  held.session = opened;
  return opened;
}

void RestClient::fetch_token(Session& session, Call& call) {
  RemoteAccess& access = session.access;
  const std::string credential(trim(access.get("credential")));
  const std::size_t colon = credential.find(':');
  const std::string secret = credential.substr(colon + 1);
  access.secrets.insert(access.secrets.end(), {secret, url_encoded(secret)});
  const auto asked = std::chrono::steady_clock::now();
  const std::string client = colon == std::string::npos ? "" : credential.substr(0, colon);
  const HttpReply reply =
      send_patiently(http_, token_request(access, client, secret), "the OAuth2 server", call);
  const json document = parse_json(reply.body);
  session.token = text_of(document, "access_token");
  if (reply.status != 200 || session.token.empty()) {
    const bool is_down = may_pass(reply.status);
    throw Error(is_down ? ErrorCode::storage : ErrorCode::authentication,
                fmt("the OAuth2 server gave no token, but {} {}", access.quote(words_of(reply)),
                    is_down ? "Try again when it is well."
                            : "Check credential, scope and oauth2-server-uri."));
  }
  access.secrets.push_back(session.token);
  if (const auto life = document.find("expires_in"); life != document.end() && life->is_number()) {
    // Nine tenths of its life, in milliseconds.
    const double usable =
        std::clamp(life->get<double>() * 900, 0.0, static_cast<double>(longest_token_life.count()));
    session.renewal = asked + Duration(static_cast<Duration::rep>(usable));
  }
}

void RestClient::configure(Session& session, Call& call) {
  RemoteAccess& access = session.access;
  const std::string warehouse = access.get("warehouse");
  const HttpRequest request{
      .url = fmt("{}/v1/config{}", without_end_slashes(access.get("uri")),
                 warehouse.empty() ? "" : "?warehouse=" + url_encoded(warehouse))};
  const HttpReply reply =
      send_patiently(http_, prepared(request, access, session.token), the_catalog, call);
  const json document = parse_json(reply.body);
  const bool is_its_own = document.contains("error");
  if (refuses_token(reply) || reply.status == 403 || may_pass(reply.status) ||
      (reply.status == 404 && !is_its_own && current())) {
    refuse_reply(reply, "give its settings", access);
  }
  if (reply.status != 200 || (!document.contains("defaults") && !document.contains("overrides"))) {
    throw Error(ErrorCode::invalid_config,
                fmt("{} did not answer as a REST catalog does, but with {} Check warehouse, and "
                    "that uri is the address without /v1.",
                    printable(request.url), access.quote(words_of(reply))));
  }
  const Properties own = std::exchange(access.settings, {});
  const bool was_encrypted = own.at("uri").starts_with("https://");
  overlay(access, strings_in(document, "defaults"));
  overlay(access, own);
  overlay(access, strings_in(document, "overrides"));
  // The token must not leave TLS at the catalog's word.
  if (was_encrypted && !access.get("uri").starts_with("https://")) {
    access.settings["uri"] = own.at("uri");
  }
  session.base = without_end_slashes(access.get("uri")) + "/v1/";
  // Catalogs send a prefix either plain or encoded.
  for (const std::string& segment : split(access.get("prefix"), '/')) {
    if (!segment.empty()) session.base += url_encoded(percent_decoded(segment)) + '/';
  }
}

Properties strings_in(const json& object, const char* name) {
  Properties strings;
  const auto found = object.find(name);
  if (found == object.end() || !found->is_object()) return strings;
  for (const auto& [key, value] : found->get_ref<const json::object_t&>()) {
    if (value.is_string()) strings.emplace(key, value.get<std::string>());
  }
  return strings;
}

void overlay(RemoteAccess& access, const Properties& sent) {
  if (sent.contains("s3.access-key-id")) {
    access.settings.erase("s3.session-token");
    access.settings.erase("s3.session-token-expires-at-ms");
  }
  if (sent.contains("client.region")) access.settings.erase("s3.region");
  for (const auto& [name, value] : sent) {
    access.settings[name] = value;
    if (is_catalog_secret(name)) access.secrets.push_back(value);
  }
}

}  // namespace streammill::lake

#include "broker/pulsar/admin.h"

#include <nlohmann/json.hpp>

#include "base/backoff.h"
#include "base/hex.h"
#include "base/text.h"
#include "broker/lookups.h"
#include "broker/patience.h"

namespace streammill::pulsar {
namespace {

using Json = nlohmann::json;

bool is_secure(std::string_view url) { return lower_case(url).starts_with("https://"); }

Error strange_reply(int status) {
  return {ErrorCode::broker,
          fmt("admin_url answered with HTTP {}, and not as Pulsar's admin API does. Check that it "
              "is the broker's web port, usually 8080 or 8443, and see the broker's log.",
              status)};
}

/// A topic on its way between brokers, or a broker or proxy that is restarting or throttling.
bool may_pass(int status) {
  return status == 412 || status == 429 || status == 500 || (status >= 502 && status <= 504);
}

/// Reads "12:7", the last entry of something, as the place after it.
std::optional<Place> place_after(const std::string& entry) {
  if (entry.ends_with(":-1")) return parse_place(entry.substr(0, entry.size() - 2) + "0");
  const std::optional<Place> place = parse_place(entry);
  return place ? std::optional(place->next_entry()) : std::nullopt;
}

/// A cursor has its subscription's name, encoded as in a web form.
std::string form_decoded(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace(spaced, '+', ' ');
  return percent_decoded(spaced);
}

SubscriptionStats subscription_of(const std::string& name, const Json& stats, const Json& cursor) {
  SubscriptionStats subscription{
      .name = name,
      .consumers = static_cast<std::int32_t>(stats.value("consumers", Json::array()).size()),
      .backlog = stats.value("msgBacklog", std::int64_t{0}),
      .mark = place_after(cursor.value("markDeletePosition", ""))};
  if (const Json notes = cursor.value("properties", Json::object()); notes.contains(index_note)) {
    subscription.noted = Place{notes.at(ledger_note), notes.at(entry_note), notes.at(index_note)};
  }
  return subscription;
}

}  // namespace

bool is_lack_of_rights(const Error& error) {
  return error.code() == ErrorCode::authorization || error.code() == ErrorCode::authentication;
}

HttpReply Admin::get(const PulsarAccess& access, std::string_view path, Call& call) {
  constexpr int most_redirects = 10;
  const std::string& base = access.admin_url;
  HttpRequest request{.url = base.substr(0, base.find_last_not_of('/') + 1) + std::string(path),
                      .tls = access.tls};
  if (!access.token.empty())
    request.headers.emplace_back("Authorization", "Bearer " + access.token);
  for (int redirects = 0;; ++redirects) {
    HttpReply reply;
    try {
      reply = http_.send(request, call);
    } catch (const HttpFailure& failure) {
      throw ConnectionFailure(failure.code(), as_connection_failure(failure).step(),
                              fmt("admin_url: {} Correct it, or leave it out.",
                                  redacted(failure.what(), access.secrets)));
    }
    if (reply.status == 401) {
      throw ConnectionFailure(ErrorCode::authentication, ConnectionStep::sign_in,
                              "admin_url did not let this user in. Check that the profile has a "
                              "token, and that it has the rights to the topic.");
    }
    // The broker that is asked sends us on to the one that has the topic.
    const std::string location = reply.header("location");
    if (reply.status != 307 || redirects == most_redirects) return reply;
    if (!is_secure(location) && !location.starts_with("http://")) throw strange_reply(reply.status);
    if (is_secure(request.url) && !is_secure(location)) {
      throw ConnectionFailure(ErrorCode::tls, ConnectionStep::tls,
                              "admin_url is secure, but redirects to an address without TLS, which "
                              "streammill does not follow. Set webServicePortTls on every broker.");
    }
    request.url = location;
  }
}

HttpReply Admin::get_patiently(const PulsarAccess& access, std::string_view path, Call& call) {
  for (Backoff backoff(call);; backoff.wait()) {
    try {
      HttpReply reply = get(access, path, call);
      if (!may_pass(reply.status) || backoff.gives_up(lookup_patience.silent)) return reply;
    } catch (const ConnectionFailure& failure) {
      if (failure.code() != ErrorCode::unreachable || backoff.gives_up(lookup_patience.all_down)) {
        throw;
      }
    }
  }
}

Json Admin::about(const PulsarAccess& access, const std::string& topic, std::string_view what,
                  Call& call) {
  std::string path = "/admin/v2/persistent";
  for (const std::string& part : split(topic.substr(topic.find("://") + 3), '/')) {
    path += "/" + url_encoded(part);
  }
  const HttpReply reply = get_patiently(access, fmt("{}/{}", path, what), call);
  if (reply.status == 403) {
    throw Error(ErrorCode::authorization,
                fmt("this user is not authorised to see the statistics of {}. Ask the cluster's "
                    "administrator for access.",
                    in_quotes(topic)));
  }
  Json body = Json::parse(reply.body, nullptr, false);
  const bool has_reason = body.is_object() && body.value("reason", Json()).is_string();
  if (may_pass(reply.status) || (reply.status != 200 && has_reason)) {
    const std::string reason = has_reason ? body.value("reason", "") : "";
    throw Error(
        may_pass(reply.status) ? ErrorCode::unreachable : ErrorCode::broker,
        fmt("admin_url answered with HTTP {} about {}{}. Try again, and see the broker's log.",
            reply.status, in_quotes(topic),
            has_reason ? ": " + in_quotes(redacted(reason, access.secrets)) : ""));
  }
  if (reply.status != 200 || !body.is_object()) throw strange_reply(reply.status);
  return body;
}

void Admin::check(const PulsarAccess& access, Call& call) {
  const HttpReply reply = get(access, "/admin/v2/clusters", call);
  if (reply.status == 403) return;
  if (reply.status != 200 || !Json::parse(reply.body, nullptr, false).is_array()) {
    throw ConnectionFailure(ErrorCode::broker, ConnectionStep::connection,
                            strange_reply(reply.status).what());
  }
}

std::vector<SubscriptionStats> Admin::subscriptions(const PulsarAccess& access,
                                                    const std::string& topic, Call& call) {
  const Json stats = about(access, topic, "stats", call);
  const Json internals = about(access, topic, "internalStats", call);
  try {
    std::vector<SubscriptionStats> durable;
    const Json& subscriptions = stats.at("subscriptions");
    for (const auto& [key, cursor] : internals.at("cursors").items()) {
      const std::string name = form_decoded(key);
      const auto found = subscriptions.find(name);
      if (found == subscriptions.end() || name == "__compaction") continue;
      if (!found->value("durable", found->value("isDurable", true))) continue;
      durable.push_back(subscription_of(name, *found, cursor));
    }
    return durable;
  } catch (const Json::exception&) {
    throw strange_reply(200);
  }
}

std::string Admin::creation_time(const PulsarAccess& access, const std::string& topic, Call& call) {
  if (access.admin_url.empty()) return "";
  try {
    const Json time = about(access, topic, "stats", call).value("topicCreationTimeStamp", Json());
    return time.is_number_integer() && time > 0 ? time.dump() : "";
  } catch (const Error& error) {
    if (!is_lack_of_rights(error)) throw;
    return "";
  }
}

}  // namespace streammill::pulsar

#include "engine/remote_profiles.h"

#include <algorithm>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "config/handover.h"
#include "config/home.h"
#include "config/reference.h"
#include "engine/settings.h"
#include "net/http.h"
#include "net/loopback.h"
#include "sql/sandbox/confine.h"

namespace streammill {
namespace {

using Json = nlohmann::json;

constexpr const char* url_variable = "STREAMMILL_URL";
constexpr const char* token_variable = "STREAMMILL_TOKEN";
constexpr const char* authorities_variable = "STREAMMILL_CA_FILE";

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return std::string(trim(value == nullptr ? "" : value));
}

[[noreturn]] void refuse(const std::string& message) {
  throw Error(ErrorCode::invalid_config, message);
}

std::string token() {
  const std::string text = variable(token_variable);
  if (!text.empty() && std::ranges::all_of(text, is_name_character)) return text;
  refuse(fmt("{} is set, but {} {}. Set it to an API token of that server, or unset {}.",
             url_variable, token_variable, text.empty() ? "is not" : "is not a token",
             url_variable));
}

TlsOptions trusted() {
  const std::string file = variable(authorities_variable);
  if (file.empty()) return {};
  TlsOptions tls{
      .authorities =
          read_certificates(with_tilde_expanded(file), "", authorities_variable).certificates};
  if (!tls.authorities.empty()) return tls;
  refuse(
      fmt("{} holds a key but no certificate. Check which file is which.", authorities_variable));
}

class Server {
 public:
  /// What `read` makes of a successful answer.
  template <class Read>
  auto ask(const std::string& method, const std::string& path, Call& call, Read read) const {
    const HttpReply reply = send(method, path, call);
    if (reply.status >= 300 && reply.status < 400) {
      refuse(
          fmt("{} answers with a redirect, which a token never follows. Set {} to the server's "
              "own address.",
              url_, url_variable));
    }
    try {
      const Json body = Json::parse(reply.body);
      if (reply.status != 200) pass_on(reply.status, body.at("error").at("message"));
      return read(body);
    } catch (const Json::exception&) {
      // Its own message quotes the answer.
      throw Error(reply.status >= 500 ? ErrorCode::unreachable : ErrorCode::invalid_config,
                  fmt("the answer of {} (HTTP {}) is not a streammill server's. Check {}, and "
                      "that the server is running.",
                      url_, reply.status, url_variable));
    }
  }

 private:
  HttpReply send(const std::string& method, const std::string& path, Call& call) const {
    try {
      return HttpClient().send({.method = method,
                                .url = url_ + path,
                                .headers = {{"Authorization", "Bearer " + token_}},
                                .tls = trusted(),
                                // The server may wait 15 s for its store.
                                .patience = std::chrono::seconds(20),
                                .max_reply_bytes = 32 * mebibyte},
                               call);
    } catch (const HttpFailure& failure) {
      throw Error(
          failure.code(),
          fmt("cannot get profiles from the server: {}. {}", failure.what(),
              failure.code() == ErrorCode::tls
                  ? fmt("If a private authority signed its certificate, name that authority's in "
                        "{}.",
                        authorities_variable)
                  : fmt("Check {}, or unset it to use this machine's profiles.", url_variable)));
    }
  }

  [[noreturn]] void pass_on(int status, const std::string& message) const {
    if (status == 401) {
      throw Error(ErrorCode::authentication,
                  fmt("{} refuses {}: it is wrong, revoked or expired. Get a new API token there.",
                      url_, token_variable));
    }
    ErrorCode code = status == 403 ? ErrorCode::authorization : ErrorCode::invalid_config;
    if (status >= 500) code = ErrorCode::unreachable;
    throw Error(code, fmt("{} says: {}", url_, printable(redacted(message, {&token_, 1}))));
  }

  std::string url_ = remote_server_url();
  std::string token_ = token();
};

}  // namespace

std::string remote_server_url() {
  std::string url = lower_case(variable(url_variable));
  if (url.empty()) return url;
  if (url.ends_with('/')) url.pop_back();
  const bool is_plain = url.starts_with("http://");
  const std::string host =
      is_plain || url.starts_with("https://") ? url.substr(url.find('/') + 2) : "";
  const auto fits = [](char letter) {
    return is_name_character(letter) || letter == ':' || letter == '[' || letter == ']';
  };
  // It is not quoted, as it may hold a password.
  if (host.empty() || !std::ranges::all_of(host, fits)) {
    refuse(fmt("{} takes https://HOST or https://HOST:PORT, with no path, user or password.",
               url_variable));
  }
  if (is_plain && !is_loopback_url(url)) {
    refuse(
        fmt("{} is {}, so the token and the cluster's credentials would cross the network in "
            "the clear. Use the server's https:// address.",
            url_variable, url));
  }
  return url;
}

bool uses_remote_profiles() { return !variable(url_variable).empty(); }

void stop_using_remote_profiles() {
  if (!uses_remote_profiles()) return;
  unsetenv(url_variable);
  unsetenv(token_variable);
}

Profile take_remote_profile(const std::string& name, Call& call) {
  sql::forbid_core_dumps();
  Profile profile = Server().ask(
      "POST", "/api/remote-profiles/" + url_encoded(name), call, [&](const Json& body) {
        return Profile{.type = parse_broker_type(body.at("type").get<std::string>()),
                       .fields = body.at("fields"),
                       .handover = std::make_shared<const Handover>(
                           Handover{.name = name,
                                    .values = body.at("values"),
                                    .certificates = body.at("certificates")})};
      });
  check_portable(profile);
  return profile;
}

std::vector<ProfileSummary> available_profiles(Call& call) {
  std::vector<ProfileSummary> profiles;
  if (!uses_remote_profiles()) {
    for (const auto& [name, profile] : settings::list_profiles()) {
      profiles.push_back({name, profile.type, profile.address(), profile.assistant_samples()});
    }
    return profiles;
  }
  Server().ask("GET", "/api/remote-profiles", call, [&](const Json& body) {
    for (const Json& each : body.get_ref<const Json::array_t&>()) {
      profiles.push_back({each.at("name"), parse_broker_type(each.at("type").get<std::string>()),
                          each.at("address"), each.at("assistant_samples")});
    }
  });
  return profiles;
}

}  // namespace streammill

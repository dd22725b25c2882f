#include "broker/kafka/diagnosis.h"

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string>

#include "base/text.h"

namespace streammill::kafka {
namespace {

// librdkafka has one code for many causes, so its words are all there is to go by.
bool says(std::string_view reason, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases, [&](std::string_view phrase) {
    return reason.find(phrase) != std::string_view::npos;
  });
}

/// A complaint begins with "[protocol://]host:port/id: ", where a bootstrap server has no number.
bool is_about_an_advertised_address(std::string_view reason, std::string_view bootstrap_servers) {
  std::string_view name = reason.substr(0, reason.find(": "));
  const std::size_t slash = name.rfind('/');
  if (slash == std::string_view::npos || name.ends_with("/bootstrap")) return false;
  name = name.substr(0, slash);
  name.remove_prefix(name.rfind('/') + 1);
  return std::ranges::none_of(split(bootstrap_servers, ','), [&](const std::string& given) {
    return name == given || name == given + ":9092";
  });
}

Diagnosis tls_failure(std::string_view remedy, bool is_final = true) {
  return {.code = ErrorCode::tls,
          .step = ConnectionStep::tls,
          .cause = "cannot set up TLS with the broker at",
          .remedy = remedy,
          .is_final = is_final};
}

Diagnosis sign_in_failure(std::string_view remedy, bool is_final = true) {
  return {.code = ErrorCode::authentication,
          .step = ConnectionStep::sign_in,
          .cause = "cannot sign in to the broker at",
          .remedy = remedy,
          .is_final = is_final};
}

Diagnosis diagnose_sign_in(std::string_view reason) {
  if (says(reason, {"AWS credentials"})) {
    return sign_in_failure(
        "Set aws_access_key_id and aws_secret_access_key, or aws_profile, or sign in to AWS on "
        "this machine.");
  }
  if (says(reason, {"Failed to acquire SASL OAUTHBEARER token"})) {
    return sign_in_failure(
        "The token server gave no token. Check oauth_token_url, oauth_client_id and "
        "oauth_client_secret, and oauth_ca_location if its certificate is a private one.");
  }
  if (says(reason, {"not valid in current SASL state"})) {
    return sign_in_failure(
        "This port takes no sign-in. Use the cluster's SASL port, or set security_protocol to "
        "PLAINTEXT or SSL.");
  }
  if (says(reason, {"Unsupported SASL mechanism"})) {
    return sign_in_failure("Set sasl_mechanism to one that the broker supports.");
  }
  // A broker that is restarting hangs up in the same way as one that refuses without a word.
  return sign_in_failure("Check the user name, the password or token, and sasl_mechanism.",
                         !says(reason, {"transport failure", "Timed out", "handle destroyed"}));
}

std::optional<Diagnosis> diagnose_tls(std::string_view reason) {
  if (says(reason, {"hostname mismatch", "IP address mismatch"})) {
    return tls_failure(
        "Its certificate is for another host name. Connect by a name that the certificate lists, "
        "or have it reissued for this one.");
  }
  if (says(reason, {"certificate has expired", "not yet valid"})) {
    return tls_failure("Check this machine's clock, or have the broker's certificate renewed.");
  }
  if (says(reason, {"certificate verify failed"})) {
    return tls_failure(
        "Its certificate is not trusted. Set ssl_ca_location to the certificate of the authority "
        "that signed it.");
  }
  if (says(reason, {"alert certificate", "alert bad certificate", "alert unknown ca"})) {
    return tls_failure(
        "The broker wants a client certificate that it trusts. Check ssl_certificate_location and "
        "ssl_key_location.");
  }
  if (!says(reason, {"SSL handshake failed"})) return std::nullopt;
  return tls_failure(
      "This port may not speak TLS. Use the cluster's TLS port, or set security_protocol to "
      "PLAINTEXT or SASL_PLAINTEXT.",
      false);
}

std::optional<Diagnosis> diagnose_hang_up(std::string_view reason, const std::string& protocol) {
  if (!says(reason, {"Disconnected", "Invalid response size"})) return std::nullopt;
  const bool uses_tls = protocol.ends_with("SSL");
  if (!uses_tls && says(reason, {"in state APIVERSION_QUERY"})) {
    return tls_failure(
        "It hung up at once, as a port that expects TLS does. Set security_protocol to SSL or "
        "SASL_SSL, or check that this is a Kafka broker and has started.",
        false);
  }
  if (protocol.starts_with("SASL") || !says(reason, {"in state UP"})) return std::nullopt;
  return sign_in_failure(uses_tls
                             ? "It hung up, as a port that expects a sign-in does. Set "
                               "security_protocol to SASL_SSL, with a mechanism and user."
                             : "It hung up, as a port that expects a sign-in does. Set "
                               "security_protocol to SASL_PLAINTEXT, with a mechanism and user.",
                         false);
}

}  // namespace

Diagnosis diagnose(rd_kafka_resp_err_t code, std::string_view reason,
                   const std::map<std::string, std::string>& settings, bool is_new) {
  if (code == RD_KAFKA_RESP_ERR__FATAL && says(reason, {"authorization failed"})) {
    return {.code = ErrorCode::authorization,
            .step = ConnectionStep::authorisation,
            .cause = "this user is not authorised to write to the cluster at",
            .remedy = "Ask the cluster's administrator for access.",
            .is_final = true};
  }
  if (code == RD_KAFKA_RESP_ERR__FATAL) return {.is_final = true};
  if (code == RD_KAFKA_RESP_ERR__AUTHENTICATION) return diagnose_sign_in(reason);
  const auto setting = settings.find("security.protocol");
  const std::string protocol = setting == settings.end() ? "" : setting->second;
  if (const auto found = protocol.ends_with("SSL") ? diagnose_tls(reason) : std::nullopt)
    return *found;
  if (const auto found = is_new ? diagnose_hang_up(reason, protocol) : std::nullopt) return *found;

  const bool never_connected =
      code == RD_KAFKA_RESP_ERR__RESOLVE || says(reason, {"in state CONNECT"});
  if (never_connected && is_about_an_advertised_address(reason, settings.at("bootstrap.servers"))) {
    return {.step = ConnectionStep::advertised_addresses,
            .cause = "cannot reach a broker advertised by the cluster at",
            .remedy =
                "If that broker is running, open a route to its address, or have "
                "advertised.listeners name one that this machine can reach."};
  }
  if (code == RD_KAFKA_RESP_ERR__RESOLVE) {
    return {.step = ConnectionStep::name_lookup,
            .remedy = "Check the host name, and that any VPN which knows it is connected."};
  }
  if (says(reason, {"refused"})) {
    return {.remedy = "Check that the broker is running, and the host and port."};
  }
  return {};
}

}  // namespace streammill::kafka

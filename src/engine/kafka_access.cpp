#include "engine/kafka_access.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "config/profile_fields.h"
#include "config/reference.h"
#include "engine/resolver.h"

namespace streammill {
namespace {

/// librdkafka runs kinit through a shell, with the principal bare and the keytab in double quotes.
void check_shell_word(const std::string& setting, std::string_view value) {
  if (setting != "sasl.kerberos.principal" && setting != "sasl.kerberos.keytab") return;
  const std::string_view marks = setting.ends_with("keytab") ? "/@:+ " : "/@:+";
  const auto is_plain = [&](char letter) {
    return is_name_character(letter) || marks.find(letter) != std::string_view::npos;
  };
  if (!value.starts_with('-') && std::ranges::all_of(value, is_plain)) return;
  throw Error(ErrorCode::invalid_config,
              fmt("{} goes into a shell command, and a profile may not run code. Use only letters, "
                  "digits and _ - . / @ : +, and no - at the start.",
                  setting));
}

class AccessBuilder : Resolver {
 public:
  AccessBuilder(const Profile& profile, const std::filesystem::path& home)
      : Resolver(profile, home), profile_(&profile) {}

  KafkaAccess build() {
    add_all();
    access_.secrets = secrets();
    return std::move(access_);
  }

 private:
  void set(const std::string& setting, std::string text) {
    if (!text.empty()) access_.settings[setting] = std::move(text);
  }

  void pass_on(std::string_view field) {
    set(std::string(find_field(profile_->type, field)->kafka_setting), value(field));
  }

  void add_all() {
    set("bootstrap.servers", checked_value("bootstrap_servers"));
    const std::string protocol = checked_value("security_protocol");
    set("security.protocol", protocol);
    if (protocol.ends_with("SSL")) {
      add_authorities();
      add_own_certificate();
    }
    if (protocol.starts_with("SASL")) add_sign_in();
    for (const auto& [name, text] : profile_->group(client_settings_group)) {
      const std::string resolved = value(fmt("{}.{}", client_settings_group, name));
      check_shell_word(name, resolved);
      set(name, resolved);
    }
  }

  /// `prefix` is ssl for the brokers, or https for the token server.
  void trust(const std::string& prefix, std::string_view field) {
    const std::string location = value(field);
    if (location.empty() || location == "probe") {
      set(prefix + ".ca.location", system_authorities());
    } else if (std::error_code missing; std::filesystem::is_directory(location, missing)) {
      set(prefix + ".ca.location", location);
    } else {
      set(prefix + ".ca.pem", authorities(field, value("ssl_truststore_password")));
    }
  }

  void add_authorities() {
    constexpr std::string_view field = "ssl_ca_pem";
    if (profile_->has(field)) {
      set("ssl.ca.pem", authorities(field));
    } else {
      trust("ssl", "ssl_ca_location");
    }
  }

  void add_own_certificate() {
    PemBundle own;
    for (const std::string_view field : {"ssl_keystore_location", "ssl_key_location", "ssl_key_pem",
                                         "ssl_certificate_location", "ssl_certificate_pem"}) {
      if (!profile_->has(field)) continue;
      const bool opens_store =
          field == "ssl_keystore_location" && profile_->has("ssl_keystore_password");
      const std::string password =
          value(opens_store ? "ssl_keystore_password" : "ssl_key_password");
      const PemBundle found = bundle(field, password);
      if (!found.certificates.empty()) own.certificates = found.certificates;
      if (!found.private_key.empty()) own.private_key = found.private_key;
    }
    if (own.certificates.empty() != own.private_key.empty()) {
      throw Error(ErrorCode::invalid_config,
                  "a client certificate needs its key, and the profile's files hold only one of "
                  "the two. Check ssl_certificate_location and ssl_key_location.");
    }
    set("ssl.certificate.pem", own.certificates);
    set("ssl.key.pem", own.private_key);
  }

  void add_sign_in() {
    const std::string mechanism = checked_value("sasl_mechanism");
    set("sasl.mechanism", mechanism == "AWS_MSK_IAM" ? "OAUTHBEARER" : mechanism);
    if (mechanism == "AWS_MSK_IAM") {
      access_.fetch_token = [identity = aws_identity()] { return msk_token(identity); };
    } else if (mechanism != "OAUTHBEARER") {
      pass_on("sasl_username");
      pass_on("sasl_password");
    } else if (profile_->has("oauth_token_url")) {
      set("sasl.oauthbearer.method", "oidc");
      for (const char* field :
           {"oauth_token_url", "oauth_client_id", "oauth_client_secret", "oauth_scope"}) {
        pass_on(field);
      }
      if (!profile_->has("client_settings.https.ca.pem")) trust("https", "oauth_ca_location");
    }
  }

  const Profile* profile_;
  KafkaAccess access_;
};

}  // namespace

KafkaAccess kafka_access(const Profile& profile, const std::filesystem::path& home) {
  return AccessBuilder(profile, home).build();
}

}  // namespace streammill

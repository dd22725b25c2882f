#include "config/jaas.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace streammill {
namespace {

using Pair = std::pair<std::string_view, std::string_view>;

// An empty mechanism or field stands for nothing to set.
constexpr auto module_mechanisms = std::to_array<Pair>({
    {"PlainLoginModule", "PLAIN"},
    {"ScramLoginModule", ""},
    {"OAuthBearerLoginModule", "OAUTHBEARER"},
    {"IAMLoginModule", "AWS_MSK_IAM"},
    {"Krb5LoginModule", "GSSAPI"},
});
constexpr auto option_fields = std::to_array<Pair>({
    {"username", "sasl_username"},
    {"password", "sasl_password"},
    {"clientId", "oauth_client_id"},
    {"clientSecret", "oauth_client_secret"},
    {"scope", "oauth_scope"},
    {"oauth.client.id", "oauth_client_id"},
    {"oauth.client.secret", "oauth_client_secret"},
    {"oauth.scope", "oauth_scope"},
    {"oauth.token.endpoint.uri", "oauth_token_url"},
    {"awsProfileName", "aws_profile"},
    {"keyTab", "sasl.kerberos.keytab"},
    {"principal", "sasl.kerberos.principal"},
    {"serviceName", "sasl.kerberos.service.name"},
    {"awsDebugCreds", ""},
    {"debug", ""},
    {"storeKey", ""},
    {"useKeyTab", ""},
    {"useTicketCache", ""},
});

[[noreturn]] void refuse(std::string_view problem) {
  throw Error(ErrorCode::invalid_config, fmt("sasl.jaas.config {}", problem));
}

[[noreturn]] void refuse_shape() {
  refuse(
      "is not of the form: LoginModule required username=\"…\" password=\"…\"; Use plain quotes, "
      "and end each line but its last with a backslash.");
}

std::string take_word(std::string_view& text) {
  text = trim(text);
  if (!text.starts_with('"') && !text.starts_with('\'')) {
    const std::string word(text.substr(0, text.find_first_of(" \t\n=;")));
    if (word.empty() || word.starts_with("“") || word.starts_with("‘")) refuse_shape();
    text = trim(text.substr(word.size()));
    return word;
  }
  std::string word;
  for (std::size_t at = 1; at < text.size(); ++at) {
    if (text[at] == text.front()) {
      text = trim(text.substr(at + 1));
      return word;
    }
    if (text[at] == '\\' && at + 1 < text.size()) ++at;
    word += text[at];
  }
  refuse_shape();
}

}  // namespace

std::map<std::string, std::string> fields_of_jaas(std::string_view config) {
  const std::string module = take_word(config);
  const auto* known = std::ranges::find_if(
      module_mechanisms, [&](const Pair& pair) { return module.ends_with(pair.first); });
  if (known == module_mechanisms.end()) {
    refuse(
        "names a login module that only Java can run. Use sasl_mechanism with sasl_username and "
        "sasl_password, or the oauth fields, instead.");
  }
  take_word(config);  // "required" or the like

  std::map<std::string, std::string> fields;
  if (!known->second.empty()) fields["sasl_mechanism"] = known->second;
  std::vector<std::string> extensions;
  while (!config.empty() && config != ";") {
    const std::string name = take_word(config);
    if (!config.starts_with('=')) refuse_shape();
    config.remove_prefix(1);
    const std::string value = take_word(config);
    constexpr std::string_view extension = "extension_";
    const auto* option = std::ranges::find(option_fields, name, &Pair::first);
    if (name.starts_with(extension)) {
      extensions.push_back(fmt("{}={}", name.substr(extension.size()), value));
    } else if (name == "awsRoleArn") {
      refuse(
          "has awsRoleArn. Give that role a profile in ~/.aws/config, and name it with "
          "awsProfileName instead.");
    } else if (option == option_fields.end()) {
      refuse(
          "has an option that only Java reads. Keep username and password, or clientId, "
          "clientSecret, scope and extensions.");
    } else if (!option->second.empty()) {
      fields[std::string(option->second)] = value;
    }
  }
  if (!extensions.empty()) fields["sasl.oauthbearer.extensions"] = join(extensions, ",");
  return fields;
}

}  // namespace streammill

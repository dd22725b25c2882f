#include "engine/nats_access.h"

#include <algorithm>

#include "base/text.h"
#include "broker/nats/subjects.h"
#include "config/field_values.h"
#include "config/profile_fields.h"
#include "config/reference.h"
#include "engine/resolver.h"

namespace streammill {
namespace {

constexpr std::uint16_t usual_port = 4222;

/// `url` has been checked.
NatsServer server_at(const std::string& url) {
  std::string address = url.substr(url.find("://") + 3);
  address = address.substr(0, address.find('/'));
  NatsServer server{.host = address, .port = usual_port, .name = url};
  if (const std::size_t colon = address.find_last_of(":]");
      colon != std::string::npos && address[colon] == ':') {
    server.host.resize(colon);
    server.port = static_cast<std::uint16_t>(std::stoi(address.substr(colon + 1)));
  }
  if (server.host.starts_with('[')) server.host = server.host.substr(1, server.host.size() - 2);
  return server;
}

void add_servers(const Profile& profile, Resolver& resolver, NatsAccess& access) {
  const std::string urls = resolver.checked_value("servers");
  const bool is_secret = Reference::parse(profile.get("servers")).has_value();
  for (const std::string& url : split(urls, ',')) {
    NatsServer& server = access.servers.emplace_back(server_at(url));
    if (is_secret) server.name = profile.address();
    access.requires_tls = access.requires_tls || url.starts_with("tls:");
  }
  if (!is_secret) return;
  // A secret URL may hold the credentials.
  auto inside = checked_values(*find_field(profile.type, "servers"), resolver.value("servers"), {});
  access.user = inside["user"];
  access.password = inside["password"];
  access.token = inside["token"];
  access.secrets = {access.password, access.token};
}

std::string subject_part(Resolver& resolver, std::string_view field) {
  const std::string text = resolver.value(field);
  if (text.empty() || (nats::is_subject(text) && !nats::has_wildcard(text) && text.size() < 256)) {
    return text;
  }
  throw Error(ErrorCode::invalid_config,
              fmt("{} is part of a subject, so it must be words without spaces or wildcards, "
                  "joined by dots.",
                  field));
}

}  // namespace

NatsAccess nats_access(const Profile& profile, const std::filesystem::path& home) {
  Resolver resolver(profile, home);
  NatsAccess access;
  add_servers(profile, resolver, access);
  if (profile.has("user")) {
    access.user = resolver.value("user");
    access.password = resolver.value("password");
  }
  if (profile.has("token")) access.token = resolver.value("token");
  access.tls_first = profile.get("tls_handshake_first") == "true";
  access.requires_tls = access.requires_tls || access.tls_first ||
                        std::ranges::any_of(profile.fields, [](const auto& field) {
                          return field.first.starts_with("ssl_");
                        });
  access.tls = resolver.tls();
  access.inbox_prefix =
      profile.has("inbox_prefix") ? subject_part(resolver, "inbox_prefix") : "_INBOX";
  access.domain = subject_part(resolver, "jetstream_domain");
  access.secrets.insert(access.secrets.end(), resolver.secrets().begin(), resolver.secrets().end());
  std::erase(access.secrets, "");
  return access;
}

}  // namespace streammill

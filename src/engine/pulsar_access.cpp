#include "engine/pulsar_access.h"

#include "base/text.h"
#include "broker/pulsar/topics.h"
#include "engine/resolver.h"

namespace streammill {

PulsarAccess pulsar_access(const Profile& profile, const std::filesystem::path& home) {
  Resolver resolver(profile, home);
  PulsarAccess access{.service_url = resolver.checked_value("service_url"),
                      .admin_url = resolver.checked_value("admin_url"),
                      .listener = resolver.value("listener_name"),
                      .token = std::string(trim(resolver.value("token"))),
                      .tls = resolver.tls()};
  if (profile.has("namespace")) access.name_space = resolver.value("namespace");
  if (!pulsar::is_namespace(access.name_space)) {
    throw Error(ErrorCode::invalid_config,
                "namespace must be a tenant and a namespace, such as public/default.");
  }
  access.secrets = resolver.secrets();
  access.secrets.push_back(access.token);
  std::erase(access.secrets, "");
  return access;
}

}  // namespace streammill

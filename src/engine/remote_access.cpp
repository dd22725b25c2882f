#include "engine/remote_access.h"

#include "engine/resolver.h"

namespace streammill {

lake::RemoteAccess remote_access(const CatalogSettings& saved, const std::filesystem::path& home) {
  // Saving left references for all secrets, and that is all that a Resolver needs to know.
  const Profile fields{.fields = saved};
  Resolver resolver(fields, home);
  lake::RemoteAccess access{.catalog_tls = {.authorities = resolver.authorities("ssl.cabundle")},
                            .s3_tls = {.authorities = resolver.authorities("s3.ssl.cabundle")}};
  for (const auto& [name, value] : saved) access.settings[name] = resolver.value(name);

  PemBundle& client = access.catalog_tls.client;
  if (saved.contains("ssl.client.cert")) client = resolver.bundle("ssl.client.cert");
  if (saved.contains("ssl.client.key")) {
    client.private_key = resolver.bundle("ssl.client.key").private_key;
  }
  if (client.certificates.empty() != client.private_key.empty()) {
    throw Error(ErrorCode::invalid_config,
                "a client certificate needs its key, and the catalog's files hold only one of the "
                "two. Check ssl.client.cert and ssl.client.key.");
  }
  access.secrets = resolver.secrets();
  return access;
}

}  // namespace streammill

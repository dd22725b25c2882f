#include "engine/hand_over.h"

#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "config/handover.h"
#include "config/profile_fields.h"
#include "config/reference.h"
#include "engine/resolver.h"

namespace streammill {
namespace {

bool names_authorities(std::string_view field) { return field.ends_with("ca_location"); }

std::string_view password_field_of(std::string_view field, const Profile& profile) {
  if (field.starts_with("schema_registry_")) {
    return names_authorities(field) ? "schema_registry_ssl_truststore_password"
                                    : "schema_registry_ssl_key_password";
  }
  if (names_authorities(field)) return "ssl_truststore_password";
  return field == "ssl_keystore_location" && profile.has("ssl_keystore_password")
             ? "ssl_keystore_password"
             : "ssl_key_password";
}

/// Parsed, not copied, so that nothing else that the file holds goes with it.
std::string pem_in(std::string_view field, const Profile& profile, Resolver& resolver) {
  const PemBundle found = resolver.bundle(field, resolver.value(password_field_of(field, profile)));
  return names_authorities(field) ? found.certificates : found.certificates + found.private_key;
}

}  // namespace

Profile hand_over(const std::string& name, const Profile& saved,
                  const std::filesystem::path& home) {
  check_portable(saved);
  Resolver resolver(saved, home);
  Profile given = saved;
  Handover handover{.name = name};
  for (auto& [field, text] : given.fields) {
    const Field* known = find_field(saved.type, field);
    try {
      if (known != nullptr && known->kind == FieldKind::path) {
        text = "(on the server)";
        if (resolver.value(field) == "probe") {
          text = "probe";
        } else {
          handover.certificates[field] = pem_in(field, saved, resolver);
        }
      } else if (Reference::parse(text)) {
        if (std::string value = resolver.value(field); is_utf8(value)) {
          handover.values[field] = std::move(value);
        }
      }
    } catch (const Error& error) {
      // A field that is never used need not be set. The client says so if it needs this one.
      if (error.code() != ErrorCode::invalid_config) throw;
    }
  }
  given.handover = std::make_shared<const Handover>(std::move(handover));
  return given;
}

}  // namespace streammill

#include "engine/resolver.h"

#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "config/field_values.h"
#include "config/handover.h"
#include "config/home.h"
#include "config/profile_fields.h"
#include "config/secrets.h"

namespace streammill {

std::filesystem::path home_for(const Profile& profile) {
  try {
    return home_folder();
  } catch (const Error&) {
    if (!profile.handover) throw;
    return "/nonexistent";
  }
}

std::string Resolver::value(std::string_view field) {
  std::string text = profile_->get(field);
  const auto reference = Reference::parse(text);
  if (reference) {
    text = profile_->handover ? profile_->handover->value(field) : resolve(*reference, home_);
  }
  if (reference || holds_secret(profile_->type, field)) secrets_.push_back(text);
  return text;
}

std::string Resolver::checked_value(std::string_view field) {
  std::string text = value(field);
  if (!Reference::parse(profile_->get(field))) return text;
  const Field& known = *find_field(profile_->type, field);
  std::string checked = checked_values(known, text, {}).at(std::string(field));
  if (known.kind == FieldKind::hosts || known.kind == FieldKind::urls ||
      field == "schema_registry_url") {
    for (std::string& host : split(checked, ',')) secrets_.push_back(std::move(host));
  }
  return checked;
}

PemBundle Resolver::bundle(std::string_view field, const std::string& password) {
  const std::string text = value(field);
  if (field.ends_with("pem")) return parse_certificates(text, password, field);
  if (profile_->handover) return parse_certificates(profile_->handover->pem(field), "", field);
  try {
    return read_certificates(text, password, field);
  } catch (const Error& error) {
    if (!Reference::parse(profile_->get(field))) throw;
    throw Error(error.code(), redacted(error.what(), {&text, 1}));
  }
}

std::string Resolver::authorities(std::string_view field, const std::string& password) {
  if (!profile_->has(field)) return "";
  std::string certificates = bundle(field, password).certificates;
  if (!certificates.empty()) return certificates;
  throw Error(ErrorCode::invalid_config,
              fmt("{} holds a key but no certificate. Check which file is which.", field));
}

TlsOptions Resolver::tls() {
  PemBundle own;
  for (const std::string_view field :
       {"ssl_key_location", "ssl_key_pem", "ssl_certificate_location", "ssl_certificate_pem"}) {
    if (!profile_->has(field)) continue;
    const PemBundle found = bundle(field, value("ssl_key_password"));
    if (!found.certificates.empty()) own.certificates = found.certificates;
    if (!found.private_key.empty()) own.private_key = found.private_key;
  }
  if (own.certificates.empty() != own.private_key.empty()) {
    throw Error(ErrorCode::invalid_config,
                "a client certificate needs its key, and the profile's files hold only one of the "
                "two. Check ssl_certificate_location and ssl_key_location.");
  }
  return {
      .authorities = authorities(profile_->has("ssl_ca_pem") ? "ssl_ca_pem" : "ssl_ca_location"),
      .client = own};
}

AwsIdentity Resolver::aws_identity() {
  return {.region = value("region"),
          .access_key_id = value("aws_access_key_id"),
          .secret_access_key = value("aws_secret_access_key"),
          .session_token = value("aws_session_token"),
          .profile = value("aws_profile")};
}

}  // namespace streammill

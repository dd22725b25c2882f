#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "config/profile.h"
#include "net/aws.h"
#include "net/certificates.h"
#include "net/http.h"

namespace streammill {

/// The home folder. A container's user may have none, and needs none for a server's profile.
std::filesystem::path home_for(const Profile& profile);

/// A profile's values at this moment: secrets resolved and certificates read. It resolves only
/// what is asked for, so a secret that is not needed need not be set. Its errors quote no secret.
class Resolver {
 public:
  /// `profile` must outlive it.
  Resolver(const Profile& profile, std::filesystem::path home)
      : profile_(&profile), home_(std::move(home)) {}

  /// "" if the field is not set.
  std::string value(std::string_view field);

  /// For a field that has a fixed form, which could not be checked while it was a reference.
  std::string checked_value(std::string_view field);

  /// What a field holds as PEM, if its name ends in "pem", or else names as a file.
  PemBundle bundle(std::string_view field, const std::string& password = "");

  /// The certificates of such a field, of which there must be some. "" if it is not set.
  std::string authorities(std::string_view field, const std::string& password = "");

  /// From the `ssl_ca_*`, `ssl_certificate_*` and `ssl_key_*` fields.
  TlsOptions tls();

  /// From `region` and the `aws_*` fields.
  AwsIdentity aws_identity();

  /// The values given so far that must be kept out of errors.
  [[nodiscard]] const std::vector<std::string>& secrets() const { return secrets_; }

 private:
  const Profile* profile_;
  std::filesystem::path home_;
  std::vector<std::string> secrets_;
};

}  // namespace streammill

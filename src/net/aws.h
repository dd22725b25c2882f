#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "net/bearer_token.h"

namespace streammill {

struct HttpRequest;

/// Who to be at AWS: the keys if given, else the named profile, else AWS's default chain.
struct AwsIdentity {
  std::string region;
  std::string access_key_id;
  std::string secret_access_key;
  std::string session_token;
  std::string profile;
};

/// Signs as one identity, renewing its credentials as they expire. The AWS SDK starts with the
/// first of these, and finding credentials may block for seconds. Thread-safe.
class AwsSigner {
 public:
  /// Without a region, it takes the environment's or the AWS profile's, or throws invalid_config.
  explicit AwsSigner(const AwsIdentity& identity);

  [[nodiscard]] const std::string& region() const { return region_; }

  /// Adds the headers of Signature Version 4. Throws authentication if there are no credentials.
  void sign(HttpRequest& request, const std::string& service) const;

  /// `text` without the credentials.
  [[nodiscard]] std::string redacted(std::string_view text) const;

 private:
  struct Credentials;
  friend BearerToken msk_token(const AwsIdentity& identity);

  std::string region_;
  std::shared_ptr<Credentials> credentials_;
};

/// A token that signs in to Amazon MSK by IAM. Blocks and throws as AwsSigner does.
BearerToken msk_token(const AwsIdentity& identity);

}  // namespace streammill

#pragma once

#include <string>

#include "net/bearer_token.h"

namespace streammill {

/// Who to be at AWS: the keys if given, else the named profile, else AWS's default chain.
struct AwsIdentity {
  std::string region;
  std::string access_key_id;
  std::string secret_access_key;
  std::string session_token;
  std::string profile;
};

/// A token that signs in to Amazon MSK by IAM. The AWS SDK starts on the first call, and finding
/// credentials may block for seconds. Throws authentication if there are none. Thread-safe.
BearerToken msk_token(const AwsIdentity& identity);

}  // namespace streammill

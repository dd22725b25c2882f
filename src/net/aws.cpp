#include "net/aws.h"

#include <aws/core/Aws.h>
#include <aws/core/auth/AWSCredentialsProviderChain.h>
#include <aws/core/auth/ProfileCredentialsProvider.h>
#include <aws/core/auth/SSOCredentialsProvider.h>
#include <aws/core/auth/signer/AWSAuthV4Signer.h>
#include <aws/core/http/standard/StandardHttpRequest.h>
#include <sodium.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/text.h"
#include "base/version.h"

namespace streammill {
namespace {

/// It is never shut down: a token may be wanted on another thread until the process ends.
void start_sdk() {
  [[maybe_unused]] static const bool started = [] {
    Aws::InitAPI({});
    return true;
  }();
}

Aws::Auth::AWSCredentials credentials_of(const AwsIdentity& identity) {
  if (!identity.access_key_id.empty()) {
    return {identity.access_key_id, identity.secret_access_key, identity.session_token};
  }
  if (identity.profile.empty()) {
    return Aws::Auth::DefaultAWSCredentialsProviderChain().GetAWSCredentials();
  }
  // Not the chain, which would prefer keys in the environment to the profile that was asked for.
  auto found = Aws::Auth::ProfileCredentialsProvider(identity.profile.c_str()).GetAWSCredentials();
  if (!found.IsEmpty()) return found;
  return Aws::Auth::SSOCredentialsProvider(identity.profile).GetAWSCredentials();
}

std::string base64_url(std::string_view text) {
  constexpr int variant = sodium_base64_VARIANT_URLSAFE_NO_PADDING;
  std::string encoded(sodium_base64_encoded_len(text.size(), variant), '\0');
  sodium_bin2base64(encoded.data(), encoded.size(),
                    reinterpret_cast<const unsigned char*>(text.data()), text.size(), variant);
  encoded.resize(std::strlen(encoded.c_str()));
  return encoded;
}

}  // namespace

BearerToken msk_token(const AwsIdentity& identity) {
  constexpr std::chrono::seconds lifetime{900};
  constexpr const char* service = "kafka-cluster";
  start_sdk();
  const Aws::Auth::AWSCredentials credentials = credentials_of(identity);
  if (credentials.IsEmpty()) {
    throw Error(ErrorCode::authentication, identity.profile.empty()
                                               ? "found no AWS credentials"
                                               : "found no AWS credentials under that aws_profile");
  }
  const std::string address = fmt("https://kafka.{}.amazonaws.com/", identity.region);
  Aws::Http::Standard::StandardHttpRequest request(Aws::Http::URI(address),
                                                   Aws::Http::HttpMethod::HTTP_GET);
  request.AddQueryStringParameter("Action", "kafka-cluster:Connect");
  const TimePoint now = wall_clock_now();
  const Aws::Client::AWSAuthV4Signer signer(
      std::make_shared<Aws::Auth::SimpleAWSCredentialsProvider>(credentials), service,
      identity.region);
  if (!signer.PresignRequest(request, lifetime.count())) {
    throw Error(ErrorCode::authentication, "could not sign with the AWS credentials");
  }
  request.AddQueryStringParameter("User-Agent", fmt("streammill/{}", version()));
  // Keys from a profile file never expire, which the SDK gives as 0.
  const TimePoint keys_expire{Duration(credentials.GetExpiration().Millis())};
  return {.value = base64_url(address + request.GetQueryString()),
          .expires = keys_expire > now ? std::min(now + lifetime, keys_expire) : now + lifetime};
}

}  // namespace streammill

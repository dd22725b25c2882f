#include "net/aws.h"

#include <aws/core/Aws.h>
#include <aws/core/auth/AWSCredentialsProviderChain.h>
#include <aws/core/auth/ProfileCredentialsProvider.h>
#include <aws/core/auth/SSOCredentialsProvider.h>
#include <aws/core/auth/signer/AWSAuthV4Signer.h>
#include <aws/core/config/ConfigAndCredentialsCacheManager.h>
#include <aws/core/http/standard/StandardHttpRequest.h>
#include <aws/core/platform/Environment.h>
#include <aws/core/utils/StringUtils.h>
#include <aws/core/utils/stream/PreallocatedStreamBuf.h>

#include <algorithm>

#include "base/base64.h"
#include "base/error.h"
#include "base/text.h"
#include "base/version.h"
#include "net/http.h"

namespace streammill {
namespace {

/// It is never shut down: a token may be wanted on another thread until the process ends.
void start_sdk() {
  [[maybe_unused]] static const bool started = [] {
    Aws::InitAPI({});
    return true;
  }();
}

std::shared_ptr<Aws::Auth::AWSCredentialsProvider> provider_of(const AwsIdentity& identity) {
  if (!identity.access_key_id.empty()) {
    return std::make_shared<Aws::Auth::SimpleAWSCredentialsProvider>(
        identity.access_key_id, identity.secret_access_key, identity.session_token);
  }
  if (identity.profile.empty()) {
    return std::make_shared<Aws::Auth::DefaultAWSCredentialsProviderChain>();
  }
  // Not the chain, which would prefer keys in the environment to the profile that was asked for.
  auto keys = std::make_shared<Aws::Auth::ProfileCredentialsProvider>(identity.profile.c_str());
  if (!keys->GetAWSCredentials().IsEmpty()) return keys;
  return std::make_shared<Aws::Auth::SSOCredentialsProvider>(identity.profile);
}

std::string region_of(const AwsIdentity& identity) {
  std::string region = identity.region;
  for (const char* variable : {"AWS_REGION", "AWS_DEFAULT_REGION"}) {
    if (region.empty()) region = Aws::Environment::GetEnv(variable);
  }
  if (region.empty()) {
    region = Aws::Config::GetCachedConfigProfile(
                 identity.profile.empty() ? Aws::Auth::GetConfigProfileName() : identity.profile)
                 .GetRegion();
  }
  // It becomes part of a host name.
  if (region.empty() ||
      region.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos) {
    throw Error(ErrorCode::invalid_config,
                fmt("{} Set region in the profile to one such as us-east-1.",
                    region.empty() ? "no AWS region is set."
                                   : fmt("{} is not an AWS region.", in_quotes(region))));
  }
  return region;
}

Aws::Http::HttpMethod method_of(const HttpRequest& request) {
  if (request.method == "GET") return Aws::Http::HttpMethod::HTTP_GET;
  if (request.method == "PUT") return Aws::Http::HttpMethod::HTTP_PUT;
  if (request.method == "DELETE") return Aws::Http::HttpMethod::HTTP_DELETE;
  return Aws::Http::HttpMethod::HTTP_POST;
}

/// S3 signs a path as it is sent, empty segments too, and the SDK encodes the one that it is given.
Aws::Http::URI with_plain_path(const std::string& url) {
  const std::string address = url.substr(0, url.find('?'));
  const std::size_t path = std::min(address.find('/', address.find("://") + 3), address.size());
  Aws::Http::URI uri(address.substr(0, path));
  if (path + 1 < address.size()) {
    for (const std::string& segment : split(address.substr(path + 1), '/')) {
      uri.AddPathSegment(Aws::Utils::StringUtils::URLDecode(segment.c_str()));
    }
  }
  uri.SetQueryString(url.substr(address.size()));
  return uri;
}

std::string base64_url(std::string_view text) {
  std::string encoded = to_base64(text);
  std::erase(encoded, '=');
  std::ranges::replace(encoded, '+', '-');
  std::ranges::replace(encoded, '/', '_');
  return encoded;
}

}  // namespace

struct AwsSigner::Credentials {
  [[nodiscard]] Aws::Auth::AWSCredentials current() const {
    Aws::Auth::AWSCredentials credentials = provider->GetAWSCredentials();
    if (!credentials.IsEmpty()) return credentials;
    throw Error(ErrorCode::authentication,
                fmt("found no AWS credentials{}", by_profile ? " under that aws_profile" : ""));
  }

  std::shared_ptr<Aws::Auth::AWSCredentialsProvider> provider;
  bool by_profile = false;
};

AwsSigner::AwsSigner(const AwsIdentity& identity) {
  start_sdk();
  region_ = region_of(identity);
  credentials_ = std::make_shared<Credentials>(provider_of(identity), !identity.profile.empty());
}

void AwsSigner::sign(HttpRequest& request, const std::string& service) const {
  Aws::Auth::AWSCredentials credentials;
  try {
    credentials = credentials_->current();
  } catch (const Error& error) {
    throw Error(error.code(), fmt("{}. Put keys or an aws_profile in the profile, or sign in as "
                                  "you would for the AWS command line.",
                                  error.what()));
  }
  const bool is_s3 = service == "s3";
  Aws::Http::Standard::StandardHttpRequest signable(
      is_s3 ? with_plain_path(request.url) : Aws::Http::URI(request.url), method_of(request));
  for (const auto& [name, value] : request.headers) signable.SetHeaderValue(name, value);
  Aws::Utils::Stream::PreallocatedStreamBuf body(
      reinterpret_cast<unsigned char*>(request.body.data()), request.body.size());
  if (!request.body.empty()) signable.AddContentBody(std::make_shared<Aws::IOStream>(&body));
  const Aws::Client::AWSAuthV4Signer signer(
      std::make_shared<Aws::Auth::SimpleAWSCredentialsProvider>(credentials), service.c_str(),
      region_, Aws::Client::AWSAuthV4Signer::PayloadSigningPolicy::Always, !is_s3);
  if (!signer.SignRequest(signable)) {
    throw Error(ErrorCode::authentication, "could not sign with the AWS credentials. Check them.");
  }
  const Aws::Http::HeaderValueCollection headers = signable.GetHeaders();
  request.headers.assign(headers.begin(), headers.end());
}

std::string AwsSigner::redacted(std::string_view text) const {
  const Aws::Auth::AWSCredentials keys = credentials_->provider->GetAWSCredentials();
  return streammill::redacted(
      text, {{keys.GetAWSAccessKeyId(), keys.GetAWSSecretKey(), keys.GetSessionToken()}});
}

BearerToken msk_token(const AwsIdentity& identity) {
  constexpr std::chrono::seconds lifetime{900};
  constexpr const char* service = "kafka-cluster";
  const Aws::Auth::AWSCredentials credentials = AwsSigner(identity).credentials_->current();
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

#include "net/aws_service.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/backoff.h"
#include "base/json.h"
#include "base/text.h"
#include "net/aws_host.h"

namespace streammill {
namespace {

constexpr auto throttles = std::to_array<std::string_view>(
    {"ThrottlingException", "ProvisionedThroughputExceededException", "LimitExceededException",
     "KMSThrottlingException", "TooManyRequestsException", "RequestLimitExceeded"});
constexpr auto refused_sign_ins = std::to_array<std::string_view>(
    {"UnrecognizedClientException", "InvalidSignatureException", "ExpiredTokenException",
     "InvalidClientTokenId", "SignatureDoesNotMatch", "MissingAuthenticationTokenException",
     "IncompleteSignatureException"});

bool among(std::span<const std::string_view> types, std::string_view type) {
  return std::ranges::find(types, type) != types.end();
}

bool is_throttle(const AwsError& error) {
  return error.status() == 429 || among(throttles, error.type());
}

AwsError error_of(const HttpReply& reply, std::string_view service, std::string_view action,
                  const AwsSigner& signer) {
  const auto document = nlohmann::json::parse(reply.body, nullptr, false);
  std::string type = text_of(document, "__type");
  if (type.empty()) type = reply.header("x-amzn-errortype");
  type = type.substr(0, type.find(':')).substr(type.substr(0, type.find(':')).rfind('#') + 1);
  // A refused signature is explained by quoting the request, session token and all.
  std::string detail = text_of(document, "message") + text_of(document, "Message");
  detail = printable(signer.redacted(detail.substr(0, detail.find('\n'))).substr(0, 400));
  const std::string said =
      fmt("{} refused {} with {}{}{}", service, action,
          type.empty() ? fmt("HTTP status {}", reply.status) : printable(type),
          detail.empty() ? "" : ": ", detail.ends_with('.') ? detail : detail + ".");
  if (among(refused_sign_ins, type)) {
    return {ErrorCode::authentication, reply.status, type,
            fmt("{} Check the AWS keys, the region and this machine's clock.", said)};
  }
  if (type == "KMSAccessDeniedException") {
    return {ErrorCode::authorization, reply.status, type,
            fmt("{} Ask for kms:Decrypt to read, or kms:GenerateDataKey to write, on the key that "
                "encrypts it.",
                said)};
  }
  if (type.find("AccessDenied") != std::string::npos || reply.status == 403) {
    return {ErrorCode::authorization, reply.status, type,
            fmt("{} Ask for the IAM right {}:{}.", said, service, action)};
  }
  return {ErrorCode::broker, reply.status, type,
          among(throttles, type) ? fmt("{} Try again when fewer others use it.", said) : said};
}

}  // namespace

std::shared_ptr<const AwsSigner> AwsService::signer() {
  Account& account = account_.get();
  const std::scoped_lock lock(account.mutex);
  if (!account.signer) account.signer = std::make_shared<AwsSigner>(options_.identity());
  return account.signer;
}

HttpReply AwsService::attempt(std::string_view action, HttpRequest& request, Call& call) {
  const std::shared_ptr<const AwsSigner> signing = signer();
  request.url = !options_.endpoint_url.empty()
                    ? options_.endpoint_url
                    : fmt("https://{}/", aws_host(options_.name, signing->region()));
  request.headers = {{"content-type", "application/x-amz-json-1.1"},
                     {"x-amz-target", fmt("{}.{}", options_.target, action)}};
  try {
    signing->sign(request, options_.name);
    HttpReply reply = http_.send(request, call);
    if (reply.status != 200) throw error_of(reply, options_.name, action, *signing);
    return reply;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::authentication) {
      const std::scoped_lock lock(account_.get().mutex);
      account_.get().signer.reset();
    }
    throw;
  }
}

HttpReply AwsService::call(std::string_view action, std::string body, const Retries& retries,
                           Call& call) {
  HttpRequest request{.method = "POST",
                      .body = std::move(body),
                      .patience = retries.silent,
                      .repeatable = retries.repeatable};
  for (Backoff backoff(call);; backoff.wait()) {
    try {
      return attempt(action, request, call);
    } catch (const AwsError& error) {
      const bool may_pass = is_throttle(error) || (error.status() >= 500 && retries.repeatable);
      if (!may_pass ||
          backoff.gives_up(is_throttle(error) ? retries.throttled : retries.unreachable))
        throw;
    } catch (const HttpFailure& failure) {
      const bool unsafe = failure.stage() == HttpFailure::Stage::exchange && !retries.repeatable;
      if (unsafe || failure.code() != ErrorCode::unreachable ||
          backoff.gives_up(retries.unreachable)) {
        throw;
      }
    }
  }
}

}  // namespace streammill

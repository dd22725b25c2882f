#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "net/aws.h"
#include "net/http.h"

namespace streammill {

/// AWS answered with an error. Its code is authentication, authorization or broker.
class AwsError : public Error {
 public:
  AwsError(ErrorCode code, int status, std::string type, const std::string& message)
      : Error(code, message),
        status_(status),
        type_(std::make_shared<std::string>(std::move(type))) {}

  [[nodiscard]] int status() const { return status_; }
  /// Such as ResourceNotFoundException.
  [[nodiscard]] const std::string& type() const { return *type_; }

 private:
  int status_;
  std::shared_ptr<const std::string> type_;
};

/// One of AWS's services that speak JSON 1.1. The SDK finds credentials and signs; requests go
/// through HttpClient, which Ctrl-C can interrupt. Thread-safe, and usable after a fork.
class AwsService {
 public:
  struct Options {
    /// As in host names: kinesis, glue.
    std::string name;
    /// Before the action in X-Amz-Target: Kinesis_20131202, AWSGlue.
    std::string target;
    /// Empty for AWS's own in the identity's region.
    std::string endpoint_url;
    /// Asked on first use, and again after a refused sign-in.
    std::function<AwsIdentity()> identity;
  };

  struct Retries {
    /// For how long a service that throttles, or cannot be reached, is asked again, and for
    /// how long it may say nothing.
    Duration throttled = std::chrono::seconds(30);
    Duration unreachable = std::chrono::seconds(3);
    Duration silent = std::chrono::seconds(30);
    /// Whether a request that may have been acted on is sent again.
    bool repeatable = true;
  };

  explicit AwsService(Options options) : options_(std::move(options)) {}

  /// The reply has status 200. Throws AwsError, HttpFailure, or authentication.
  HttpReply call(std::string_view action, std::string body, const Retries& retries, Call& call);

 private:
  struct Account {
    std::mutex mutex;
    std::shared_ptr<const AwsSigner> signer;
  };

  HttpReply attempt(std::string_view action, HttpRequest& request, Call& call);
  std::shared_ptr<const AwsSigner> signer();

  Options options_;
  HttpClient http_;
  ProcessLocal<Account> account_;
};

}  // namespace streammill

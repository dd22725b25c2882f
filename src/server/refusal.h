#pragma once

#include <cstdint>
#include <exception>
#include <stdexcept>
#include <string>
#include <string_view>

#include "server/schema.h"

namespace streammill::server {

enum class Status : std::uint16_t {
  ok = 200,
  no_content = 204,
  bad_request = 400,
  unauthorized = 401,
  forbidden = 403,
  not_found = 404,
  method_not_allowed = 405,
  conflict = 409,
  too_large = 413,
  unsupported_media_type = 415,
  misdirected = 421,
  unprocessable = 422,
  too_many_requests = 429,
  internal = 500,
  bad_gateway = 502,
  unavailable = 503,
  gateway_timeout = 504,
};

/// Ends a request with {"error": {"code", "message", "details"}}. A plain Error does so too, with
/// a status that suits its code. The message names the cause, then the remedy.
class Refusal : public std::runtime_error {
 public:
  /// `details` is an object for programs, or null.
  Refusal(Status status, std::string_view code, const std::string& message,
          const Json& details = nullptr);

  /// What any failure of a handler comes to.
  static Refusal from(const std::exception& failure);

  [[nodiscard]] Status status() const { return status_; }
  [[nodiscard]] const Json& body() const { return *body_; }

 private:
  Status status_;
  std::shared_ptr<const Json> body_;
};

/// The one answer both for what does not exist and for what the caller may not know of.
/// `kind` is as in "profile".
Refusal not_found(std::string_view kind, std::string_view name);

Schema refusal_schema();

}  // namespace streammill::server

#include "server/refusal.h"

#include "base/error.h"
#include "base/text.h"
#include "sql/busy.h"
#include "sql/sandbox.h"

namespace streammill::server {
namespace {

Status status_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::invalid_argument:
    case ErrorCode::invalid_config:
    case ErrorCode::invalid_query:
    case ErrorCode::invalid_schema:
      return Status::bad_request;
    case ErrorCode::topic_not_found:
    case ErrorCode::table_not_found:
      return Status::not_found;
    case ErrorCode::group_in_use:
    case ErrorCode::commit_conflict:
    case ErrorCode::pipeline_stopped:
      return Status::conflict;
    case ErrorCode::limit_exceeded:
    case ErrorCode::unsupported_table:
      return Status::unprocessable;
    case ErrorCode::unreachable:
    case ErrorCode::tls:
    case ErrorCode::authentication:
    case ErrorCode::authorization:
    case ErrorCode::broker:
    case ErrorCode::offset_out_of_range:
    case ErrorCode::registry:
    case ErrorCode::incomplete_read:
    case ErrorCode::incomplete_write:
    case ErrorCode::storage:
    case ErrorCode::commit_unknown:
      return Status::bad_gateway;
    case ErrorCode::timeout:
      return Status::gateway_timeout;
    case ErrorCode::cancelled:
      return Status::unavailable;
    case ErrorCode::io:
    case ErrorCode::internal:
      break;
  }
  return Status::internal;
}

Json body_of(std::string_view code, const std::string& message, const Json& details) {
  Json error{{"code", code}, {"message", message}};
  if (!details.is_null()) error["details"] = details;
  return {{"error", error}};
}

}  // namespace

Refusal::Refusal(Status status, std::string_view code, const std::string& message,
                 const Json& details)
    : std::runtime_error(message),
      status_(status),
      body_(std::make_shared<const Json>(body_of(code, message, details))) {}

Refusal Refusal::from(const std::exception& failure) {
  if (const auto* refusal = dynamic_cast<const Refusal*>(&failure)) return *refusal;
  if (dynamic_cast<const sql::Busy*>(&failure)) {
    return {Status::too_many_requests, "too_many_queries", failure.what(), {{"retry_after", 1}}};
  }
  const auto* error = dynamic_cast<const Error*>(&failure);
  const ErrorCode code = error ? error->code() : ErrorCode::internal;
  Json details;
  if (const auto* placed = dynamic_cast<const sql::PlacedError*>(&failure)) {
    const auto place = placed->place();
    details["position"] = {
        {"character", place.character}, {"line", place.line}, {"column", place.column}};
  }
  return {status_of(code), name_of(code), failure.what(), details};
}

Refusal not_found(std::string_view kind, std::string_view name) {
  return {Status::not_found, "not_found",
          fmt("there is no {} {} that you may see. Check its name, or ask an administrator for "
              "access.",
              kind, in_quotes(name))};
}

Schema refusal_schema() {
  const Schema error = Schema::object({
      {"code", Schema::text().about("For programs, such as not_found or invalid_query")},
      {"message", Schema::text().about("For people: the cause, then the remedy")},
      {"details", Schema::map(Schema::anything()).optional()},
  });
  return Schema::object({{"error", error}}).named("Refusal");
}

}  // namespace streammill::server

#include "watch/discretion.h"

#include "base/error.h"
#include "base/text.h"

namespace streammill::watch {
namespace {

/// Empty for the errors that say nothing of a connection.
std::string_view cause_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::unreachable:
    case ErrorCode::timeout:
      return "the broker does not answer";
    case ErrorCode::tls:
      return "no secure connection could be made";
    case ErrorCode::authentication:
      return "the profile's sign-in was refused";
    case ErrorCode::authorization:
      return "the profile has no right to read the topic";
    case ErrorCode::broker:
      return "the broker reported a fault";
    case ErrorCode::registry:
      return "the schema registry failed";
    case ErrorCode::invalid_config:
    case ErrorCode::io:
      return "the profile cannot be used as it is";
    default:
      return "";
  }
}

}  // namespace

std::string without_suggestions(std::string_view message) {
  return std::string(message.substr(0, message.find(" Did you mean ")));
}

std::exception_ptr discreet_exception(const Cluster& cluster, const std::string& topic) {
  try {
    throw;
  } catch (const Error& error) {
    const auto saying = [&](const std::string& message) {
      return std::make_exception_ptr(Error(error.code(), message));
    };
    if (error.code() == ErrorCode::topic_not_found) {
      return saying(
          fmt("the cluster has no topic {}. Create it, or choose another.", in_quotes(topic)));
    }
    const std::string_view cause = cause_of(error.code());
    if (!cluster.is_confidential || cause.empty()) return std::current_exception();
    return saying(fmt("{}. An administrator can learn more by testing the connection.", cause));
  } catch (...) {
    return std::current_exception();
  }
}

}  // namespace streammill::watch

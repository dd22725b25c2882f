#include "broker/pulsar/errors.h"

#include "base/text.h"

namespace streammill::pulsar {

void throw_if_refused(const Reply& reply, std::string_view action,
                      std::span<const std::string> secrets) {
  if (!reply.refusal) return;
  const std::string text = redacted(reply.text, secrets);
  const std::string detail = text.empty() ? fmt("error {}", static_cast<int>(*reply.refusal))
                                          : printable(text.substr(0, text.find('\n')));
  switch (*reply.refusal) {
    case Refusal::authentication:
      throw ConnectionFailure(ErrorCode::authentication, ConnectionStep::sign_in,
                              fmt("cannot {} ({}). Check that the profile has a token, and that "
                                  "it is this cluster's and has not expired.",
                                  action, detail));
    case Refusal::authorization:
      throw Error(ErrorCode::authorization,
                  fmt("this user is not authorised to {}. Check the name, or ask the cluster's "
                      "administrator for access.",
                      action));
    case Refusal::topic_not_found:
      throw Error(ErrorCode::topic_not_found,
                  fmt("cannot {}, as it no longer exists. Create it again.", action));
    case Refusal::invalid_topic_name:
      throw Error(ErrorCode::invalid_argument,
                  fmt("cannot {} ({}). Check the name.", action, detail));
    case Refusal::unknown:
    case Refusal::metadata:
    case Refusal::persistence:
    case Refusal::service_not_ready:
    case Refusal::too_many_requests:
      throw Interrupted(ErrorCode::broker, ConnectionStep::connection,
                        fmt("cannot {} ({}). Try again, and see the broker's log if it persists.",
                            action, detail));
    default:
      throw Error(
          ErrorCode::broker,
          fmt("cannot {} ({}). See the topic's policies and the broker's log.", action, detail));
  }
}

Error timeout_error(std::string_view address, Duration elapsed) {
  return {ErrorCode::timeout,
          fmt("the timeout passed after {}, while waiting for the broker at {}. Raise timeout, "
              "or ask for less.",
              format_duration(elapsed), address)};
}

ConnectionFailure silence_error(std::string_view address, Duration silent) {
  return {ErrorCode::unreachable, ConnectionStep::connection,
          fmt("cannot reach {} (no answer in {}). Check that the broker is running, and that this "
              "is its binary port, usually 6650 or 6651.",
              address, format_duration(silent))};
}

}  // namespace streammill::pulsar

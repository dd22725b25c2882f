#pragma once

#include <librdkafka/rdkafka.h>

#include <map>
#include <string>
#include <string_view>

#include "broker/connection_check.h"

namespace streammill::kafka {

/// What one of librdkafka's complaints about a connection means.
struct Diagnosis {
  ErrorCode code = ErrorCode::unreachable;
  ConnectionStep step = ConnectionStep::connection;
  /// Followed by the address.
  std::string_view cause = "cannot reach the broker at";
  std::string_view remedy =
      "Check the host and port, any firewall or VPN, and whether the broker expects TLS or a "
      "sign-in.";
  /// Whether waiting cannot help.
  bool is_final = false;
};

/// `settings` are those that the connection was made with. It `is_new` until a broker answers.
Diagnosis diagnose(rd_kafka_resp_err_t code, std::string_view reason,
                   const std::map<std::string, std::string>& settings, bool is_new);

}  // namespace streammill::kafka

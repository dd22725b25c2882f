#pragma once

#include <optional>
#include <string_view>

#include "base/call.h"
#include "base/error.h"
#include "broker/kafka/connection.h"
#include "broker/patience.h"

namespace streammill::kafka {

/// One stretch of waiting for a broker. Turns silence and connection trouble into Errors.
class Wait {
 public:
  Wait(Connection& connection, Call& call, Patience patience)
      : connection_(&connection), call_(&call), patience_(patience), began_(call.elapsed()) {}

  /// Throws if the call was cancelled or has waited long enough. Call it once a slice.
  void check();

  /// Sleeps before a retry, then checks.
  void back_off();

  /// The broker has answered, so earlier trouble is over.
  void answered();

  /// Notes a refusal that is worth a retry, to be the error if the retries run out.
  void refused(rd_kafka_resp_err_t code, std::string_view action);

  static constexpr int slice_ms = static_cast<int>(Call::wait_slice.count());

 private:
  Connection* connection_;
  Call* call_;
  Patience patience_;
  Duration began_;
  std::optional<Duration> all_down_since_;
  std::optional<Error> refusal_;
};

}  // namespace streammill::kafka

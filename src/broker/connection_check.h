#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "base/error.h"

namespace streammill {

/// What must work before a cluster can be used, in the order that it happens.
enum class ConnectionStep : std::uint8_t {
  settings,
  name_lookup,
  connection,
  tls,
  sign_in,
  advertised_addresses,
  authorisation,
};

/// An Error that knows which step failed.
class ConnectionFailure : public Error {
 public:
  ConnectionFailure(ErrorCode code, ConnectionStep step, const std::string& message)
      : Error(code, message), step_(step) {}

  [[nodiscard]] ConnectionStep step() const { return step_; }

 private:
  ConnectionStep step_;
};

struct ClusterCheck {
  /// The servers that were reached at the addresses which the cluster advertises, if it does.
  std::size_t brokers = 0;
  /// Steps that the server asked for, though the profile does not show it.
  std::vector<ConnectionStep> also_used;
  /// The cluster limits what this user sees, so an empty list of topics need not be an empty
  /// cluster.
  bool restricted = false;
};

}  // namespace streammill

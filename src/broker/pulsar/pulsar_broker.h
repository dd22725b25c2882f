#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "broker/broker.h"
#include "net/http.h"

namespace streammill {

/// What a connection is made with.
struct PulsarAccess {
  /// pulsar:// or pulsar+ssl://, then one or more of host:port between commas.
  std::string service_url;
  /// Empty if the profile has none.
  std::string admin_url;
  /// Where a bare topic name is.
  std::string name_space = "public/default";
  /// Which of the brokers' advertised listeners to use, if not the default.
  std::string listener;
  std::string token;
  TlsOptions tls;
  /// Kept out of errors.
  std::vector<std::string> secrets;
};

struct PulsarOptions {
  /// What messages call the cluster.
  std::string address;
  /// Asked for each new connection, on any thread, so that a changed token is picked up.
  std::function<PulsarAccess()> access;
};

/// Opens no connection.
///
/// It speaks the binary protocol itself. libpulsar creates any topic that it is asked to read, and
/// hides a subscription's position, null values and binary keys.
std::unique_ptr<Broker> make_pulsar_broker(PulsarOptions options);

}  // namespace streammill

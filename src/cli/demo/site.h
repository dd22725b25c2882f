#pragma once

#include <cstdint>
#include <stop_token>
#include <string>

#include "server/serve.h"

namespace streammill::cli {

/// The demo's server: one administrator, who has no password, and dashboards on the orders.
class DemoSite {
 public:
  /// The topic `orders` needs some messages already. The dashboard sees all that come after this.
  DemoSite(const std::string& broker_url, std::int64_t port, const std::stop_token& stop);

  /// Once, when the table `shop.orders` exists.
  void add_dashboards();

  /// A new link that signs in and opens the live dashboard, unless the last one still works.
  std::optional<std::string> fresh_link();

  /// Until the stop.
  void supervise() const { server_.supervise(); }

 private:
  /// As the administrator. `path` is below /api.
  server::Json ask(const std::string& method, const std::string& path,
                   const server::Json& body = server::Json::object());
  /// Gives its id.
  std::int64_t add_dashboard(const server::Json& plan);

  std::string token_;
  server::Server server_;
  std::int64_t live_dashboard_ = 0;
};

}  // namespace streammill::cli

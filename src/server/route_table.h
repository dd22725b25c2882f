#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "server/route.h"

namespace streammill::server {

/// The {names} in a route's path, in order.
Schema::Fields path_parameters(const Route& route);

/// Finds the route for an address, and reads the parameters in it.
class RouteTable {
 public:
  struct Match {
    const Route* route = nullptr;
    /// The name and decoded text of each of the path's parameters.
    std::vector<std::pair<std::string, std::string>> path;
    std::string query;

    /// Throws invalid_argument unless they fit the route's schemas.
    [[nodiscard]] Json parameters() const;
  };

  /// `routes` must outlive it. Throws internal if two have one id, or one method and path.
  explicit RouteTable(const std::vector<Route>& routes);

  /// `target` is the path and query string as they were sent. Throws a Refusal if none matches.
  [[nodiscard]] Match find(std::string_view method, std::string_view target) const;

 private:
  struct Entry {
    const Route* route;
    std::vector<std::string> segments;
  };

  /// A literal segment comes before a parameter in its place.
  std::vector<Entry> entries_;
};

}  // namespace streammill::server

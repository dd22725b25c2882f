#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "server/exchange.h"
#include "server/route.h"

namespace streammill::server {

/// The web app's files, which anybody may have. They are read for each request, so a new build
/// needs no restart. Thread-safe.
class Pages {
 public:
  /// A path that begins as one of `routes` does is never a page's.
  Pages(std::filesystem::path folder, const std::vector<Route>& routes);

  [[nodiscard]] bool takes(const HttpRequest& request) const;
  /// A file, or else index.html, whose script draws every page. Throws a Refusal.
  [[nodiscard]] HttpResponse answer(const HttpRequest& request) const;

 private:
  [[nodiscard]] HttpResponse index() const;

  std::filesystem::path folder_;
  std::set<std::string, std::less<>> reserved_;
};

}  // namespace streammill::server

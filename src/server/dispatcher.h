#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "base/log.h"
#include "server/credentials.h"
#include "server/exposure.h"
#include "server/pages.h"
#include "server/route_table.h"
#include "server/store_cache.h"
#include "server/turns.h"

namespace streammill::server {

/// The one way from a request to a handler: it checks the host, the origin, the caller's access
/// and the input, in that order, and audits what was done. Thread-safe.
class Dispatcher {
 public:
  struct Options {
    /// Cancels the calls under way.
    std::stop_token stop;
    /// Hears a sentence for each failure that is the server's own.
    Say say = [](LogLevel, const std::string&) {};
    Turns::Limits turns;
    /// The folder of the built web app.
    std::filesystem::path pages;
  };

  /// Adds its own figures to the metrics of `api`, which must outlive it and gain no more routes.
  Dispatcher(Api& api, Exposure exposure, Options options);

  /// Every failure becomes a response.
  HttpResponse answer(const HttpRequest& http);

 private:
  struct Tally {
    std::int64_t count = 0;
    double seconds = 0;
  };

  HttpResponse handle(const HttpRequest& http, const RouteTable::Match& match, Request& request);
  void admit(const HttpRequest& http, const RouteTable::Match& match, Request& request);
  HttpResponse run(const Route& route, Request& request) const;
  void audit(const Request& request) const;
  [[nodiscard]] Refusal explain(const std::exception& failure, const std::string& route,
                                const Caller& caller) const;
  void report(Metrics& metrics);

  const Api* api_;
  Exposure exposure_;
  Options options_;
  RouteTable table_;
  Pages pages_;
  StoreCache<std::optional<Bearer>> bearers_;
  Turns turns_;
  std::mutex mutex_;
  /// By route id and status.
  std::map<std::pair<std::string, Status>, Tally> tallies_;
};

}  // namespace streammill::server

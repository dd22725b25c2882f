#pragma once

#include <memory>
#include <utility>

#include "server/route.h"
#include "server/routes/saved.h"
#include "server/routes/streams.h"
#include "server/store_cache.h"
#include "sql/sandbox.h"

namespace streammill::server {

/// What the handlers share. Thread-safe.
struct Context {
  explicit Context(const Api& api)
      : clock(api.clock), streams(api.home), queries(api.home), dashboards(api.home) {}

  std::shared_ptr<Clock> clock;
  Streams streams;
  /// For ordinary queries. Each profile's streams have their own.
  sql::Sandbox lake_sandbox;
  StoreCache<std::shared_ptr<const Query>> queries;
  StoreCache<std::shared_ptr<const Dashboard>> dashboards;
};

/// Adds routes whose handlers take the context.
class Routes {
 public:
  explicit Routes(Api& api) : api_(&api), context_(std::make_shared<Context>(api)) {}

  void add(Route route, std::function<Reply(Context&, Request&)> handler);
  void add_metrics(std::function<void(Context&, Metrics&)> scrape);

  [[nodiscard]] const std::filesystem::path& home() const { return api_->home; }

 private:
  Api* api_;
  std::shared_ptr<Context> context_;
};

void add_profile_routes(Routes& routes);
void add_topic_routes(Routes& routes);
void add_stream_routes(Routes& routes);
void add_query_routes(Routes& routes);
void add_dashboard_routes(Routes& routes);
void add_live_routes(Routes& routes);
void add_lake_routes(Routes& routes);
void add_job_routes(Routes& routes);

}  // namespace streammill::server

#include "server/routes/routes.h"

#include "server/remote_routes.h"
#include "server/routes/context.h"

namespace streammill::server {

void Routes::add(Route route, std::function<Reply(Context&, Request&)> handler) {
  route.handle = [context = context_, handler = std::move(handler)](Request& request) {
    return handler(*context, request);
  };
  api_->add(std::move(route));
}

void Routes::add_metrics(std::function<void(Context&, Metrics&)> scrape) {
  api_->metrics.emplace_back([context = context_, scrape = std::move(scrape)](Metrics& metrics) {
    scrape(*context, metrics);
  });
}

void add_product_routes(Api& api) {
  Routes routes(api);
  add_profile_routes(routes);
  add_topic_routes(routes);
  add_stream_routes(routes);
  add_query_routes(routes);
  add_dashboard_routes(routes);
  add_live_routes(routes);
  add_lake_routes(routes);
  add_job_routes(routes);
  add_remote_routes(api);
}

}  // namespace streammill::server

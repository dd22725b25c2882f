#include <algorithm>

#include "base/text.h"
#include "server/routes/library.h"
#include "server/routes/polling.h"
#include "server/routes/stream_schemas.h"

namespace streammill::server {
namespace {

/// A streaming dashboard, without what its caller may not see.
class Live {
 public:
  Live(Context& context, Request& request)
      : hub_(&context.streams.hub()),
        dashboard_(cached_dashboard(context, request)),
        person_(request.caller.name()),
        viewer_(context.streams, request) {
    require_kind(dashboard_shelf, *dashboard_, streaming_kind, "Execute its queries instead.");
    std::set<watch::StreamId> topics;
    for (const auto& [id, query] : dashboard_->queries) {
      if (!is_shown(query, request.caller, viewer_.setup())) continue;
      queries_.push_back(&query);
      for (const std::string& topic : query.tables) {
        const watch::StreamId stream{.profile = query.profile, .topic = topic};
        if (viewer_.setup().shows(request.caller, stream)) topics.insert(stream);
      }
    }
    topics_.assign(topics.begin(), topics.end());
  }

  Reply streams() {
    Json streams = Json::array();
    for (const watch::StreamId& id : topics_) streams.push_back(hub_->status(id).to_json());
    return Reply({{"consuming", is_consumed()},
                  {"streams", streams},
                  {"obstacle", viewer_.obstacle(topics_)}});
  }

  Reply start() {
    viewer_.start(topics_);
    return poll();
  }

  /// Results are joined as text, as all viewers share them.
  Reply poll() {
    const auto attending = hub_->attend(topics_, person_);
    std::string text = R"({"results":[)";
    for (const Query* query : queries_) {
      if (query != queries_.front()) text += ',';
      text += fmt(R"({{"query":{},)", query->id);
      append_outcome(*query, text);
      text += '}';
    }
    text += fmt(R"(],"consuming":{}}})", is_consumed());
    return Reply::written(std::move(text));
  }

 private:
  void append_outcome(const Query& query, std::string& text) {
    try {
      const std::string result = viewer_.poll(query.profile, query.sql);
      text.append(R"("result":)").append(result);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::cancelled) throw;
      append_error(Refusal::from(error), text);
    } catch (const Refusal& refusal) {
      append_error(refusal, text);
    }
  }

  static void append_error(const Refusal& refusal, std::string& text) {
    text.append(R"("error":)").append(Reply(refusal.body().at("error")).body);
  }

  [[nodiscard]] bool is_consumed() const {
    return !topics_.empty() && std::ranges::all_of(topics_, [&](const watch::StreamId& id) {
      return hub_->status(id).consuming;
    });
  }

  watch::Hub* hub_;
  std::shared_ptr<const Dashboard> dashboard_;
  std::string person_;
  Viewer viewer_;
  std::vector<const Query*> queries_;
  std::vector<watch::StreamId> topics_;
};

}  // namespace

void add_live_routes(Routes& routes) {
  const Schema consuming = Schema::boolean().about("All of its topics are being consumed.");
  const Schema outcome = Schema::object({{"query", Schema::integer()},
                                         {"result", stream_result_schema().optional()},
                                         {"error", problem_schema().optional()}});
  const Schema tick = Schema::object({{"results", Schema::list(outcome)}, {"consuming", consuming}})
                          .named("DashboardResults");
  routes.add({.id = "dashboards.streams",
              .path = "/api/dashboards/{id}/streams",
              .summary = "The state of a streaming dashboard's topics, without checking in",
              .need = Need::sign_in,
              .response = Schema::object({{"consuming", consuming},
                                          {"streams", Schema::list(stream_schema())},
                                          {"obstacle", problem_schema().nullable()}})},
             [](Context& context, Request& request) { return Live(context, request).streams(); });
  routes.add({.id = "dashboards.start",
              .method = Method::post,
              .path = "/api/dashboards/{id}/start",
              .summary = "Take slots for all of a dashboard's cold topics or none, and answer it",
              .need = Need::use_streams,
              .response = tick,
              .slow = true},
             [](Context& context, Request& request) { return Live(context, request).start(); });
  routes.add({.id = "dashboards.poll",
              .method = Method::post,
              .path = "/api/dashboards/{id}/poll",
              .summary = "Check in on a dashboard's topics and answer its queries, taking no slot",
              .need = Need::sign_in,
              .response = tick,
              .only_reads = true,
              .slow = true},
             [](Context& context, Request& request) { return Live(context, request).poll(); });
}

}  // namespace streammill::server

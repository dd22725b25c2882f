#include "base/text.h"
#include "server/routes/lake_queries.h"
#include "server/routes/library.h"
#include "server/routes/polling.h"
#include "server/routes/results.h"
#include "server/routes/stream_schemas.h"

namespace streammill::server {
namespace {

constexpr std::size_t most_visualizations = 50;
constexpr std::size_t most_option_bytes = 16 * kibibyte;

Reply describe(Library& library, std::int64_t id) {
  const Query query = load_query(library.store(), id);
  Json answer = library.describe(query_shelf, query);
  answer["profile"] = query.profile.empty() ? Json() : Json(query.profile);
  answer["sql"] = query.sql;
  answer["tables"] = query.tables;
  Json& visualizations = answer["visualizations"] = Json::array();
  for (const Visualization& each : query.visualizations) visualizations.push_back(to_json(each));
  return Reply(answer);
}

Reply commit(Library& library, std::int64_t id) {
  Reply reply = describe(library, id);
  library.store().commit();
  return reply;
}

/// Those of the body's SQL, as JSON. `profile` is empty for the lake.
std::string tables_named(Context& context, Request& request, const std::string& profile) {
  const std::string sql = request.body.at("sql");
  if (profile.empty()) return Json(lake_tables_of(context.lake_sandbox, request, sql)).dump();
  Json topics = Json::array();
  for (const watch::StreamId& id : Viewer(context.streams, request).topics_of(profile, sql)) {
    topics.push_back(id.topic);
  }
  return topics.dump();
}

Reply create(Context& context, Request& request) {
  const Json& body = request.body;
  const std::string kind = body.at("kind");
  const std::string name = body.at("name");
  const std::string profile = body.value("profile", "");
  if (profile.empty() == (kind == streaming_kind)) {
    throw Error(ErrorCode::invalid_argument,
                profile.empty() ? "a streaming query reads one profile's topics. Give its profile."
                                : "an ordinary query reads lake tables. Leave out the profile.");
  }
  const std::string tables = tables_named(context, request, profile);
  const std::int64_t now = request.now.time_since_epoch().count();
  Library library(context, request, Store::Access::writing);
  request.audit.target =
      library.store()
          .run(
              "insert into queries (kind, name, description, profile, sql, tables, owner, "
              "archived, version, created, updated) values (?, ?, ?, ?, ?, ?, ?, 0, 1, ?, ?) "
              "returning id",
              {kind, name, body.value("description", ""), profile, body.value("sql", ""), tables,
               request.caller.id(), now, now})
          .at(0)[0];
  request.audit.detail = name;
  const std::int64_t id = std::stoll(request.audit.target);
  library.store().run(
      "insert into visualizations (query, type, name, options) values (?, 'table', 'Table', '{}')",
      {id});
  return commit(library, id);
}

Reply get(Context& context, Request& request) {
  Library library(context, request, Store::Access::reading);
  return describe(library, library.query(request.id()).id);
}

Reply update(Context& context, Request& request) {
  std::optional<std::string> tables;
  const auto before = cached_query(context, request);
  request.caller.require_owner(before->owner, "this query");
  if (request.body.contains("sql")) tables = tables_named(context, request, before->profile);

  Library library(context, request, Store::Access::writing);
  const Query query = library.query(request.id());
  library.begin_change(query_shelf, query);
  library.edit(query_shelf, query);
  if (tables) {
    library.store().run("update queries set sql = ?, tables = ? where id = ?",
                        {request.body.value("sql", ""), *tables, query.id});
  }
  return commit(library, query.id);
}

/// Other people's dashboards must not lose panels, nor be named.
void require_unused(Store& store, const Visualization& visualization, std::string_view remedy) {
  if (store.run("select 1 from panels where visualization = ?", {visualization.id}).empty()) return;
  throw Refusal(Status::conflict, "in_use",
                fmt("the visualization {} is on a dashboard. Remove its panel first{}.",
                    in_quotes(visualization.name), remedy));
}

Reply remove(Context& context, Request& request) {
  Library library(context, request, Store::Access::writing);
  const Query query = library.query(request.id());
  library.begin_change(query_shelf, query);
  for (const Visualization& each : query.visualizations) {
    require_unused(library.store(), each, ", or archive the query");
  }
  library.remove(query_shelf, query);
  library.store().commit();
  return {};
}

std::string options_in(const Request& request, const Json& otherwise) {
  std::string text = request.body.value("options", otherwise).dump();
  if (text.size() > most_option_bytes) {
    throw Error(ErrorCode::invalid_argument,
                fmt("options may take {}. Keep settings there, not rows.",
                    format_bytes(most_option_bytes)));
  }
  return text;
}

const Visualization& visualization_in(const Query& query, const Request& request) {
  const std::int64_t id = request.parameters.at("number");
  const Visualization* found = query.visualization(id);
  if (found == nullptr) throw not_found("visualization", std::to_string(id));
  return *found;
}

Reply add_visualization(Context& context, Request& request) {
  Library library(context, request, Store::Access::writing);
  const Query query = library.query(request.id());
  library.begin_change(query_shelf, query);
  if (query.visualizations.size() >= most_visualizations) {
    throw Error(ErrorCode::invalid_argument,
                fmt("a query may have {} visualizations. Remove one.", most_visualizations));
  }
  library.store().run("insert into visualizations (query, type, name, options) values (?, ?, ?, ?)",
                      {query.id, request.body.value("type", ""), request.body.value("name", ""),
                       options_in(request, Json::object())});
  return commit(library, query.id);
}

Reply update_visualization(Context& context, Request& request) {
  Library library(context, request, Store::Access::writing);
  const Query query = library.query(request.id());
  library.begin_change(query_shelf, query);
  const Visualization& old = visualization_in(query, request);
  library.store().run("update visualizations set type = ?, name = ?, options = ? where id = ?",
                      {request.body.value("type", old.type), request.body.value("name", old.name),
                       options_in(request, old.options), old.id});
  return commit(library, query.id);
}

Reply remove_visualization(Context& context, Request& request) {
  Library library(context, request, Store::Access::writing);
  const Query query = library.query(request.id());
  library.begin_change(query_shelf, query);
  const Visualization& old = visualization_in(query, request);
  require_unused(library.store(), old, "");
  library.store().run("delete from visualizations where id = ?", {old.id});
  return commit(library, query.id);
}

std::shared_ptr<const Query> streaming_query(Context& context, Request& request) {
  auto query = cached_query(context, request);
  require_kind(query_shelf, *query, streaming_kind, "Execute it instead.");
  return query;
}

Reply start(Context& context, Request& request) {
  const auto query = streaming_query(context, request);
  return Reply::written(Viewer(context.streams, request).start(query->profile, query->sql));
}

Reply poll(Context& context, Request& request) {
  const auto query = streaming_query(context, request);
  return Reply::written(Viewer(context.streams, request).poll(query->profile, query->sql));
}

Reply execute(Context& context, Request& request) {
  const auto query = cached_query(context, request);
  require_kind(query_shelf, *query, ordinary_kind,
               "It runs only while somebody is watching: start it, then poll it.");
  return run_on_lake(context.lake_sandbox, request, query->sql);
}

Schema query_schema() {
  return item_schema()
      .with({{"profile", Schema::text().nullable()},
             {"sql", Schema::text()},
             {"tables", Schema::list(Schema::text()).about("The topics or tables that it names.")},
             {"visualizations", Schema::list(visualization_schema())}})
      .named("Query");
}

void add_visualization_routes(Routes& routes) {
  const Schema type = visualization_type_schema();
  const Schema options = Schema::map(Schema::anything()).about("Kept as given.").optional();
  routes.add(
      {.id = "queries.add_visualization",
       .method = Method::post,
       .path = "/api/queries/{id}/visualizations",
       .summary = "Add a visualization, as the query's last",
       .need = Need::sign_in,
       .request = Schema::object({{"type", type}, {"name", Schema::label()}, {"options", options}}),
       .response = query_schema()},
      add_visualization);
  routes.add(
      {.id = "queries.update_visualization",
       .method = Method::patch,
       .path = "/api/queries/{id}/visualizations/{number}",
       .summary = "Change a visualization",
       .need = Need::sign_in,
       .request = Schema::object(
           {{"type", type.optional()}, {"name", Schema::label().optional()}, {"options", options}}),
       .response = query_schema()},
      update_visualization);
  routes.add({.id = "queries.remove_visualization",
              .method = Method::remove,
              .path = "/api/queries/{id}/visualizations/{number}",
              .summary = "Remove a visualization that is on no dashboard",
              .need = Need::sign_in,
              .response = query_schema()},
             remove_visualization);
}

void add_running_routes(Routes& routes) {
  routes.add({.id = "queries.start",
              .method = Method::post,
              .path = "/api/queries/{id}/start",
              .summary = "Take slots for a streaming query's cold topics, and answer it",
              .need = Need::use_streams,
              .response = stream_result_schema(),
              .slow = true},
             start);
  routes.add({.id = "queries.poll",
              .method = Method::post,
              .path = "/api/queries/{id}/poll",
              .summary = "Check in on a streaming query's topics and answer it, taking no slot",
              .need = Need::sign_in,
              .response = stream_result_schema(),
              .only_reads = true,
              .slow = true},
             poll);
  routes.add({.id = "queries.execute",
              .method = Method::post,
              .path = "/api/queries/{id}/execute",
              .summary = "Run an ordinary query",
              .need = Need::sign_in,
              .response = result_schema(),
              .only_reads = true,
              .slow = true},
             execute);
}

}  // namespace

void add_query_routes(Routes& routes) {
  add_shelf_routes(routes, query_shelf);
  routes.add({.id = "queries.create",
              .method = Method::post,
              .path = "/api/queries",
              .summary = "Save a query, with a table as its first visualization",
              .need = Need::sign_in,
              .request = Schema::object(
                  {{"kind", kind_schema()},
                   {"name", Schema::label()},
                   {"description", description_schema()},
                   {"profile", Schema::text().about("For a streaming query.").optional()},
                   {"sql", sql_schema()}}),
              .response = query_schema(),
              .slow = true},
             create);
  routes.add({.id = "queries.get",
              .path = "/api/queries/{id}",
              .summary = "A query and its visualizations",
              .need = Need::sign_in,
              .response = query_schema()},
             get);
  routes.add({.id = "queries.update",
              .method = Method::patch,
              .path = "/api/queries/{id}",
              .summary = "Change, archive or restore a query",
              .need = Need::sign_in,
              .request = edit_schema().with({{"sql", sql_schema().optional()}}),
              .response = query_schema(),
              .slow = true},
             update);
  routes.add({.id = "queries.remove",
              .method = Method::remove,
              .path = "/api/queries/{id}",
              .summary = "Remove a query that is on no dashboard",
              .need = Need::sign_in},
             remove);
  add_visualization_routes(routes);
  add_running_routes(routes);
}

}  // namespace streammill::server

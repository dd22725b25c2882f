#include <algorithm>

#include "base/text.h"
#include "server/routes/grid.h"
#include "server/routes/library.h"

namespace streammill::server {
namespace {

constexpr std::size_t most_panels = 60;
constexpr std::int64_t usual_width = 6;
constexpr std::int64_t usual_height = 4;

Json describe(const Library& library, const Panel& panel, const Query& query) {
  Json content;
  if (library.shows(query)) {
    content = {{"title", panel.title},
               {"query", query.id},
               {"query_name", query.name},
               {"visualization", to_json(*query.visualization(panel.visualization))}};
  }
  return {{"id", panel.id},       {"x", panel.x},           {"y", panel.y},
          {"width", panel.width}, {"height", panel.height}, {"content", content}};
}

Reply describe(Library& library, const Dashboard& dashboard) {
  Json answer = library.describe(dashboard_shelf, dashboard);
  Json& panels = answer["panels"] = Json::array();
  for (const Panel& panel : dashboard.panels) {
    panels.push_back(describe(library, panel, dashboard.queries.at(panel.query)));
  }
  return Reply(answer);
}

/// Keeps the change only if the panels still fit the grid.
Reply commit(Library& library, std::int64_t id) {
  const Dashboard dashboard = load_dashboard(library.store(), id);
  check_layout(dashboard.panels);
  Reply reply = describe(library, dashboard);
  library.store().commit();
  return reply;
}

Dashboard for_change(Library& library, const Request& request) {
  Dashboard dashboard = library.dashboard(request.id());
  library.begin_change(dashboard_shelf, dashboard);
  return dashboard;
}

Panel panel_of(const Dashboard& dashboard, std::int64_t id) {
  const auto found = std::ranges::find(dashboard.panels, id, &Panel::id);
  if (found == dashboard.panels.end()) throw not_found("panel", std::to_string(id));
  return *found;
}

void save_panel(Store& store, Panel panel, const Json& change) {
  move_panel(panel, change);
  store.run(
      "update panels set title = ?, x = ?, y = ?, width = ?, height = ? where id = ?",
      {change.value("title", panel.title), panel.x, panel.y, panel.width, panel.height, panel.id});
}

Reply create(Context& context, Request& request) {
  const Json& body = request.body;
  const std::int64_t now = request.now.time_since_epoch().count();
  Library library(context, request, Store::Access::writing);
  request.audit.target =
      library.store()
          .run(
              "insert into dashboards (kind, name, description, owner, archived, version, created, "
              "updated) values (?, ?, ?, ?, 0, 1, ?, ?) returning id",
              {body.value("kind", ""), body.value("name", ""), body.value("description", ""),
               request.caller.id(), now, now})
          .at(0)[0];
  request.audit.detail = body.value("name", "");
  return commit(library, std::stoll(request.audit.target));
}

Reply get(Context& context, Request& request) {
  Library library(context, request, Store::Access::reading);
  return describe(library, library.dashboard(request.id()));
}

Reply update(Context& context, Request& request) {
  Library library(context, request, Store::Access::writing);
  const Dashboard dashboard = for_change(library, request);
  library.edit(dashboard_shelf, dashboard);
  for (const Json& change : request.body.value("panels", Json::array())) {
    save_panel(library.store(), panel_of(dashboard, change.at("id")), change);
  }
  return commit(library, dashboard.id);
}

Reply remove(Context& context, Request& request) {
  Library library(context, request, Store::Access::writing);
  library.remove(dashboard_shelf, for_change(library, request));
  library.store().commit();
  return {};
}

Reply add_panel(Context& context, Request& request) {
  const Json& body = request.body;
  Library library(context, request, Store::Access::writing);
  const Dashboard dashboard = for_change(library, request);
  const Query query = library.query(body.at("query"));
  require_kind(query_shelf, query, dashboard.kind,
               fmt("A dashboard shows streams or ordinary queries, never both, and this "
                   "one is {}. Put it on a dashboard of its own kind.",
                   dashboard.kind));
  const std::int64_t visualization = body.at("visualization");
  if (query.visualization(visualization) == nullptr) {
    throw not_found("visualization", std::to_string(visualization));
  }
  if (dashboard.panels.size() >= most_panels) {
    throw Error(ErrorCode::invalid_argument,
                fmt("a dashboard may have {} panels. Remove one.", most_panels));
  }
  Panel panel{.y = bottom_of(dashboard.panels), .width = usual_width, .height = usual_height};
  move_panel(panel, body);
  library.store().run(
      "insert into panels (dashboard, visualization, title, x, y, width, height) values (?, ?, ?, "
      "?, ?, ?, ?)",
      {dashboard.id, visualization, body.value("title", query.name), panel.x, panel.y, panel.width,
       panel.height});
  return commit(library, dashboard.id);
}

Reply remove_panel(Context& context, Request& request) {
  Library library(context, request, Store::Access::writing);
  const Dashboard dashboard = for_change(library, request);
  library.store().run("delete from panels where id = ?",
                      {panel_of(dashboard, request.parameters.at("number")).id});
  return commit(library, dashboard.id);
}

Schema dashboard_schema() {
  const Schema content = Schema::object({{"title", Schema::text()},
                                         {"query", Schema::integer()},
                                         {"query_name", Schema::text()},
                                         {"visualization", visualization_schema()}})
                             .nullable()
                             .about("Null if the caller may not see its query.");
  const Schema panel = Schema::object({{"id", Schema::integer()}})
                           .with(place_fields(true))
                           .with({{"content", content}});
  return item_schema().with({{"panels", Schema::list(panel.named("Panel"))}}).named("Dashboard");
}

}  // namespace

void add_dashboard_routes(Routes& routes) {
  const Schema id = Schema::integer();
  const Schema title = Schema::label().optional();
  add_shelf_routes(routes, dashboard_shelf);
  routes.add({.id = "dashboards.create",
              .method = Method::post,
              .path = "/api/dashboards",
              .summary = "Make an empty dashboard",
              .need = Need::sign_in,
              .request = Schema::object({{"kind", kind_schema()},
                                         {"name", Schema::label()},
                                         {"description", description_schema()}}),
              .response = dashboard_schema()},
             create);
  routes.add({.id = "dashboards.get",
              .path = "/api/dashboards/{id}",
              .summary = "A dashboard and its panels",
              .need = Need::sign_in,
              .response = dashboard_schema()},
             get);
  const Schema change = Schema::object({{"id", id}, {"title", title}}).with(place_fields(false));
  routes.add({.id = "dashboards.update",
              .method = Method::patch,
              .path = "/api/dashboards/{id}",
              .summary = "Change, archive or restore a dashboard, or move and retitle its panels",
              .need = Need::sign_in,
              .request = edit_schema().with(
                  {{"panels", Schema::list(change).between(0, most_panels).optional()}}),
              .response = dashboard_schema()},
             update);
  routes.add({.id = "dashboards.remove",
              .method = Method::remove,
              .path = "/api/dashboards/{id}",
              .summary = "Remove a dashboard; its queries stay",
              .need = Need::sign_in},
             remove);
  routes.add({.id = "dashboards.add_panel",
              .method = Method::post,
              .path = "/api/dashboards/{id}/panels",
              .summary = "Add a visualization of the dashboard's kind, by default below the rest",
              .need = Need::sign_in,
              .request = Schema::object({{"query", id}, {"visualization", id}, {"title", title}})
                             .with(place_fields(false)),
              .response = dashboard_schema()},
             add_panel);
  routes.add({.id = "dashboards.remove_panel",
              .method = Method::remove,
              .path = "/api/dashboards/{id}/panels/{number}",
              .summary = "Remove a panel",
              .need = Need::sign_in,
              .response = dashboard_schema()},
             remove_panel);
}

}  // namespace streammill::server

#include "server/routes/saved.h"

#include <algorithm>

#include "base/text.h"
#include "server/refusal.h"
#include "server/routes/lake_queries.h"

namespace streammill::server {
namespace {

std::int64_t number(const std::string& cell) { return cell.empty() ? 0 : std::stoll(cell); }

Item load_item(Store& store, const Shelf& shelf, std::int64_t id) {
  const auto rows = store.run(
      fmt("select kind, item.name, description, owner, users.name, archived, version, created, "
          "updated from {} item left join users on users.id = owner where item.id = ?",
          shelf.table),
      {id});
  if (rows.empty()) throw not_found(shelf.noun, std::to_string(id));
  const Sqlite::Row& row = rows[0];
  return {.id = id,
          .kind = row[0],
          .name = row[1],
          .description = row[2],
          .owner = number(row[3]),
          .owner_name = row[4],
          .archived = row[5] == "1",
          .version = number(row[6]),
          .created = TimePoint(Duration(number(row[7]))),
          .updated = TimePoint(Duration(number(row[8])))};
}

}  // namespace

const Visualization* Query::visualization(std::int64_t wanted) const {
  const auto found = std::ranges::find(visualizations, wanted, &Visualization::id);
  return found == visualizations.end() ? nullptr : &*found;
}

Query load_query(Store& store, std::int64_t id) {
  Query query{load_item(store, query_shelf, id)};
  const Sqlite::Row own =
      store.run("select profile, sql, tables from queries where id = ?", {id}).at(0);
  query.profile = own[0];
  query.sql = own[1];
  query.tables = Json::parse(own[2]).get<std::vector<std::string>>();
  for (const auto& row : store.run(
           "select id, type, name, options from visualizations where query = ? order by 1", {id})) {
    query.visualizations.push_back(
        {.id = number(row[0]), .type = row[1], .name = row[2], .options = Json::parse(row[3])});
  }
  return query;
}

Dashboard load_dashboard(Store& store, std::int64_t id) {
  Dashboard dashboard{load_item(store, dashboard_shelf, id)};
  for (const auto& row :
       store.run("select panels.id, query, visualization, title, x, y, width, height from panels "
                 "join visualizations on visualizations.id = visualization where dashboard = ? "
                 "order by y, x",
                 {id})) {
    const std::int64_t query = number(row[1]);
    dashboard.panels.push_back({.id = number(row[0]),
                                .query = query,
                                .visualization = number(row[2]),
                                .title = row[3],
                                .x = number(row[4]),
                                .y = number(row[5]),
                                .width = number(row[6]),
                                .height = number(row[7])});
    if (!dashboard.queries.contains(query)) dashboard.queries[query] = load_query(store, query);
  }
  return dashboard;
}

std::vector<std::int64_t> ids_of_kind(Store& store, const Shelf& shelf, const std::string& kind) {
  std::vector<std::int64_t> ids;
  for (const auto& row : store.run(
           fmt("select id from {} where kind = ? order by updated desc, id desc", shelf.table),
           {kind})) {
    ids.push_back(number(row[0]));
  }
  return ids;
}

std::set<std::int64_t> favorites_of(Store& store, const Shelf& shelf, std::int64_t user) {
  std::set<std::int64_t> ids;
  for (const auto& row :
       store.run(fmt("select item from favorite_{} where user = ?", shelf.table), {user})) {
    ids.insert(number(row[0]));
  }
  return ids;
}

bool is_shown(const Query& query, const Caller& caller, const Setup& setup) {
  if (query.kind == ordinary_kind) {
    // No grant says who else may read it.
    if (query.tables.empty()) return caller.may_change(query.owner);
    return std::ranges::all_of(query.tables,
                               [&](const std::string& table) { return sees_table(caller, table); });
  }
  const auto is_enabled = [&](const std::string& topic) {
    return setup.shows(caller, {.profile = query.profile, .topic = topic});
  };
  return caller.sees_profile(query.profile) &&
         (caller.may_change(query.owner) || std::ranges::all_of(query.tables, is_enabled));
}

bool is_shown(const Dashboard& dashboard, const Caller& caller, const Setup& setup) {
  return caller.may_change(dashboard.owner) ||
         std::ranges::any_of(dashboard.queries, [&](const auto& entry) {
           return is_shown(entry.second, caller, setup);
         });
}

}  // namespace streammill::server

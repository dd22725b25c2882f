#include "server/routes/library.h"

#include <algorithm>

#include "base/text.h"

namespace streammill::server {
namespace {

constexpr std::int64_t usual_page = 100;
constexpr std::int64_t longest_page = 1000;

template <class Saved>
void require_shown(const Shelf& shelf, const Saved& saved, const Caller& caller,
                   const Setup& setup) {
  if (!is_shown(saved, caller, setup)) throw not_found(shelf.noun, std::to_string(saved.id));
}

bool has_words(const std::string& text, const std::vector<std::string>& words) {
  const std::string lowered = lower_case(text);
  return std::ranges::all_of(
      words, [&](const std::string& word) { return lowered.find(word) != std::string::npos; });
}

}  // namespace

Library::Library(Context& context, Request& request, Store::Access access)
    : request_(&request), setup_(context.streams.setup()), store_(request.home, access) {}

Query Library::query(std::int64_t id) {
  Query query = load_query(store_, id);
  require_shown(query_shelf, query, request_->caller, *setup_);
  return query;
}

Dashboard Library::dashboard(std::int64_t id) {
  Dashboard dashboard = load_dashboard(store_, id);
  require_shown(dashboard_shelf, dashboard, request_->caller, *setup_);
  return dashboard;
}

bool Library::shows(const Query& query) const { return is_shown(query, request_->caller, *setup_); }

void Library::begin_change(const Shelf& shelf, const Item& item) {
  request_->caller.require_owner(item.owner, fmt("this {}", shelf.noun));
  const Json& body = request_->body;
  if (body.is_object() && body.value("version", item.version) != item.version) {
    throw Refusal(
        Status::conflict, "changed",
        fmt("this {} has changed since you read it. Read it again, and repeat your change.",
            shelf.noun),
        {{"version", item.version}});
  }
  store_.run(fmt("update {} set version = version + 1, updated = ? where id = ?", shelf.table),
             {request_->now.time_since_epoch().count(), item.id});
  request_->audit.detail = item.name;
}

void Library::edit(const Shelf& shelf, const Item& item) {
  const Json& body = request_->body;
  store_.run(fmt("update {} set name = ?, description = ?, archived = ? where id = ?", shelf.table),
             {body.value("name", item.name), body.value("description", item.description),
              std::int64_t{body.value("archived", item.archived) ? 1 : 0}, item.id});
}

void Library::remove(const Shelf& shelf, const Item& item) {
  store_.run(fmt("delete from {} where id = ?", shelf.table), {item.id});
}

void Library::set_favorite(const Shelf& shelf, const Item& item, bool favorite) {
  store_.run(favorite ? fmt("insert or ignore into favorite_{} values (?, ?)", shelf.table)
                      : fmt("delete from favorite_{} where user = ? and item = ?", shelf.table),
             {request_->caller.id(), item.id});
}

Json Library::describe(const Shelf& shelf, const Item& item) {
  return describe(item, favorites_of(store_, shelf, request_->caller.id()).contains(item.id));
}

Json Library::describe(const Item& item, bool favorite) const {
  return {{"id", item.id},
          {"kind", item.kind},
          {"name", item.name},
          {"description", item.description},
          {"owner", item.owner == 0 ? Json() : Json(item.owner_name)},
          {"may_change", request_->caller.may_change(item.owner)},
          {"favorite", favorite},
          {"archived", item.archived},
          {"version", item.version},
          {"created", format_time(item.created)},
          {"updated", format_time(item.updated)}};
}

std::optional<Item> Library::match(const Shelf& shelf, std::int64_t id,
                                   const std::vector<std::string>& words) {
  const auto matching = [&](const auto& saved, const std::string& more) -> std::optional<Item> {
    const Item& item = saved;
    if (!is_shown(saved, request_->caller, *setup_) ||
        !has_words(fmt("{} {} {}", item.name, item.description, more), words)) {
      return std::nullopt;
    }
    return item;
  };
  if (shelf.table == dashboard_shelf.table) return matching(load_dashboard(store_, id), "");
  const Query query = load_query(store_, id);
  return matching(query, query.sql);
}

Reply Library::list(const Shelf& shelf) {
  const Json& parameters = request_->parameters;
  const std::string view = parameters.value("view", "all");
  const std::vector<std::string> words = split(lower_case(parameters.value("search", "")), ' ');
  const std::int64_t offset = parameters.value("offset", std::int64_t{0});
  const std::int64_t limit = parameters.value("limit", usual_page);
  const std::set<std::int64_t> favorites = favorites_of(store_, shelf, request_->caller.id());
  Json page = Json::array();
  std::int64_t total = 0;
  for (const std::int64_t id : ids_of_kind(store_, shelf, request_->text("kind"))) {
    if (view == "favorites" && !favorites.contains(id)) continue;
    const std::optional<Item> item = match(shelf, id, words);
    if (!item || item->archived != (view == "archived")) continue;
    if (view == "mine" && item->owner != request_->caller.id()) continue;
    if (total >= offset && total < offset + limit) {
      page.push_back(describe(*item, favorites.contains(id)));
    }
    ++total;
  }
  return Reply({{"items", page}, {"total", total}});
}

std::shared_ptr<const Query> cached_query(Context& context, Request& request) {
  auto query = context.queries.get(std::to_string(request.id()), [&] {
    Store store(request.home, Store::Access::reading);
    return std::make_shared<const Query>(load_query(store, request.id()));
  });
  require_shown(query_shelf, *query, request.caller, *context.streams.setup());
  return query;
}

std::shared_ptr<const Dashboard> cached_dashboard(Context& context, Request& request) {
  auto dashboard = context.dashboards.get(std::to_string(request.id()), [&] {
    Store store(request.home, Store::Access::reading);
    return std::make_shared<const Dashboard>(load_dashboard(store, request.id()));
  });
  require_shown(dashboard_shelf, *dashboard, request.caller, *context.streams.setup());
  return dashboard;
}

void require_kind(const Shelf& shelf, const Item& item, std::string_view kind,
                  std::string_view remedy) {
  if (item.kind == kind) return;
  throw Refusal(Status::conflict, "wrong_kind",
                fmt("{} is {} {} {}. {}", in_quotes(item.name),
                    item.kind == ordinary_kind ? "an" : "a", item.kind, shelf.noun, remedy));
}

Schema kind_schema() {
  return Schema::choice({std::string(streaming_kind), std::string(ordinary_kind)})
      .about("On topics, or on lake tables. It never changes.");
}

Schema description_schema() { return Schema::text().between(0, 4000).optional(); }

Schema item_schema() {
  return Schema::object({{"id", Schema::integer()},
                         {"kind", kind_schema()},
                         {"name", Schema::text()},
                         {"description", Schema::text()},
                         {"owner", Schema::text().nullable()},
                         {"may_change", Schema::boolean()},
                         {"favorite", Schema::boolean()},
                         {"archived", Schema::boolean()},
                         {"version", Schema::integer()},
                         {"created", Schema::time()},
                         {"updated", Schema::time()}})
      .named("Item");
}

Schema edit_schema() {
  return Schema::object(
      {{"name", Schema::label().optional()},
       {"description", description_schema()},
       {"archived", Schema::boolean().optional()},
       {"version", Schema::integer().about("Refuse if it is no longer at this one.").optional()}});
}

Json to_json(const Visualization& visualization) {
  return {{"id", visualization.id},
          {"type", visualization.type},
          {"name", visualization.name},
          {"options", visualization.options}};
}

Schema visualization_schema() {
  return Schema::object({{"id", Schema::integer()},
                         {"type", visualization_type_schema()},
                         {"name", Schema::text()},
                         {"options", Schema::map(Schema::anything())}})
      .named("Visualization");
}

Schema visualization_type_schema() {
  return Schema::choice({"table", "line", "area", "bar", "pie", "scatter", "counter"});
}

void add_shelf_routes(Routes& routes, const Shelf& shelf) {
  const std::string table(shelf.table);
  routes.add(
      {.id = table + ".list",
       .path = "/api/" + table,
       .summary = fmt("The streaming or the ordinary {}, last changed first", table),
       .need = Need::sign_in,
       .query = {{"kind", kind_schema()},
                 {"view", Schema::choice({"all", "favorites", "mine", "archived"}).optional()},
                 {"search", Schema::text().between(0, 200).about("Words to have.").optional()},
                 {"offset", Schema::integer().between(0, INT32_MAX).optional()},
                 {"limit", Schema::integer().between(1, longest_page).optional()}},
       .response =
           Schema::object({{"items", Schema::list(item_schema())}, {"total", Schema::integer()}})},
      [shelf](Context& context, Request& request) {
        return Library(context, request, Store::Access::reading).list(shelf);
      });
  for (const bool favorite : {true, false}) {
    routes.add({.id = table + (favorite ? ".favorite" : ".unfavorite"),
                .method = favorite ? Method::put : Method::remove,
                .path = fmt("/api/{}/{{id}}/favorite", table),
                .summary = fmt("{} a {} as one of the caller's favourites",
                               favorite ? "Mark" : "Unmark", shelf.noun),
                .need = Need::sign_in},
               [shelf, favorite](Context& context, Request& request) {
                 Library library(context, request, Store::Access::writing);
                 if (shelf.table == query_shelf.table) {
                   library.set_favorite(shelf, library.query(request.id()), favorite);
                 } else {
                   library.set_favorite(shelf, library.dashboard(request.id()), favorite);
                 }
                 library.store().commit();
                 return Reply();
               });
  }
}

}  // namespace streammill::server

#include <algorithm>

#include "base/text.h"
#include "server/core_routes.h"
#include "server/credentials.h"
#include "server/secrecy.h"

namespace streammill::server {
namespace {

using Names = std::vector<std::string>;

Schema names() { return Schema::list(Schema::label()); }

Json shown(const User& user) {
  return {{"id", user.id},
          {"name", user.name},
          {"admin", user.admin},
          {"groups", user.groups},
          {"created", format_time(user.created)}};
}

Json shown(const Group& group) {
  return {{"name", group.name},
          {"members", group.members},
          {"permissions", group.permissions},
          {"profiles", group.profiles},
          {"namespaces", group.namespaces},
          {"remote_profiles", group.remote_profiles}};
}

Json shown(const Credential& token) {
  return {{"id", token.id},
          {"name", token.name},
          {"created", format_time(token.created)},
          {"expires", token.expires ? Json(format_time(*token.expires)) : Json()}};
}

template <class Item>
Reply listed(const std::vector<Item>& items) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(shown(item));
  return Reply(list);
}

/// The body for the audit log, which may know that a password was set.
std::string without_password(Json body) {
  if (body.contains("password")) body["password"] = "***";
  return body.dump();
}

Reply post_user(Request& request) {
  const User wanted{.name = request.body.at("name"),
                    .password_hash = hash_password(request.body.at("password").get<std::string>()),
                    .admin = request.body.value("admin", false),
                    .created = request.now,
                    .groups = request.body.value("groups", Names())};
  Store store(request.home, Store::Access::writing);
  const User user = add_user(store, wanted);
  store.commit();
  request.audit.target = user.name;
  request.audit.detail = without_password(request.body);
  return Reply(shown(user));
}

Reply patch_user(Request& request) {
  const Json& body = request.body;
  const std::string name = request.text("user");
  const std::string hash =
      body.contains("password") ? hash_password(body.at("password").get<std::string>()) : "";
  Store store(request.home, Store::Access::writing);
  if (!hash.empty()) reset_password(store, name, hash);
  User user = load_user(store, name);
  user.admin = body.value("admin", user.admin);
  user.groups = body.value("groups", user.groups);
  update_user(store, user);
  Reply reply(shown(load_user(store, name)));
  store.commit();
  request.audit.detail = without_password(body);
  return reply;
}

void add_user_routes(Api& api) {
  const Schema user = Schema::object({{"id", Schema::integer()},
                                      {"name", Schema::text()},
                                      {"admin", Schema::boolean()},
                                      {"groups", names()},
                                      {"created", Schema::time()}})
                          .named("User");
  const Schema rank =
      Schema::object({{"admin", Schema::boolean().optional()}, {"groups", names().optional()}});
  api.add({.id = "users.list",
           .path = "/api/users",
           .summary = "List the accounts",
           .response = Schema::list(user),
           .handle = [](const Request& request) {
             Store store(request.home, Store::Access::reading);
             return listed(list_users(store));
           }});
  api.add({.id = "users.add",
           .method = Method::post,
           .path = "/api/users",
           .summary = "Add an account",
           .request = rank.with({{"name", Schema::label()}, {"password", Schema::text()}}),
           .response = user,
           .handle = post_user});
  api.add({.id = "users.change",
           .method = Method::patch,
           .path = "/api/users/{user}",
           .summary = "Change an account. A new password ends all its sessions and tokens",
           .request = rank.with({{"password", Schema::text().optional()}}),
           .response = user,
           .handle = patch_user});
  api.add({.id = "users.remove",
           .method = Method::remove,
           .path = "/api/users/{user}",
           .summary = "Remove an account. Its queries and dashboards stay",
           .handle = [](const Request& request) {
             Store store(request.home, Store::Access::writing);
             remove_user(store, request.text("user"));
             store.commit();
             return Reply();
           }});
}

Reply put_group(Request& request) {
  const Json& body = request.body;
  Store store(request.home, Store::Access::writing);
  const Group group =
      save_group(store, {.name = request.text("group"),
                         .members = body.value("members", Names()),
                         .permissions = body.value("permissions", Names()),
                         .profiles = body.value("profiles", Names()),
                         .namespaces = body.value("namespaces", Names()),
                         .remote_profiles = body.value("remote_profiles", Names())});
  store.commit();
  request.audit.detail = body.dump();
  return Reply(shown(group));
}

void add_group_routes(Api& api) {
  const Schema permission = Schema::choice({std::string(name_of(Need::manage_streams)),
                                            std::string(name_of(Need::use_streams))})
                                .named("Permission");
  Schema::Fields fields{
      {"members", names()},
      {"permissions", Schema::list(permission)},
      {"profiles", names().about("Whose enabled topics its members may query")},
      {"namespaces", names().about("Whose lake tables its members may query")},
      {"remote_profiles",
       names().about("Whose credentials its members may take to their own machines")}};
  const Schema group = Schema::object({{"name", Schema::text()}}).with(fields).named("Group");
  for (auto& [name, field] : fields) field = field.optional();

  api.add({.id = "groups.list",
           .path = "/api/groups",
           .summary = "List the groups, and what each grants",
           .response = Schema::list(group),
           .handle = [](const Request& request) {
             Store store(request.home, Store::Access::reading);
             return listed(list_groups(store));
           }});
  api.add({.id = "groups.save",
           .method = Method::put,
           .path = "/api/groups/{group}",
           .summary = "Add or replace a group. A list that is left out is empty",
           .request = Schema::object(fields),
           .response = group,
           .handle = put_group});
  api.add({.id = "groups.remove",
           .method = Method::remove,
           .path = "/api/groups/{group}",
           .summary = "Remove a group",
           .handle = [](const Request& request) {
             Store store(request.home, Store::Access::writing);
             remove_group(store, request.text("group"));
             store.commit();
             return Reply();
           }});
}

Reply post_token(Request& request) {
  Credential token{
      .user = request.caller.id(), .name = request.body.at("name"), .created = request.now};
  if (request.body.contains("days")) {
    token.expires = request.now + std::chrono::days(request.body.at("days").get<int>());
  }
  Store store(request.home, Store::Access::writing);
  const std::optional<Credential> maker = find_credential(store, request.credential);
  // It may have been revoked since the request arrived.
  if (!maker) Caller().require(Need::sign_in);
  if (maker->kind == Credential::Kind::token && maker->expires) {
    token.expires = std::min(token.expires.value_or(TimePoint::max()), *maker->expires);
  }
  const std::string secret = issue(store, token);
  store.commit();
  request.audit.target = fmt("{}/{}", request.caller.name(), token.name);
  Json reply = shown(token);
  reply["token"] = secret;
  return Reply(reply);
}

Reply delete_token(Request& request) {
  Store store(request.home, Store::Access::writing);
  const std::optional<Credential> token = find_credential(store, request.id());
  if (!token || token->kind != Credential::Kind::token || !request.caller.may_change(token->user)) {
    throw not_found("token", std::to_string(request.id()));
  }
  revoke(store, token->id);
  store.commit();
  request.audit.detail = token->name;
  return {};
}

void add_token_routes(Api& api) {
  const Schema token = Schema::object({{"id", Schema::integer()},
                                       {"name", Schema::text()},
                                       {"created", Schema::time()},
                                       {"expires", Schema::time().nullable()}})
                           .named("Token");
  api.add({.id = "tokens.list",
           .path = "/api/tokens",
           .summary = "List your API tokens",
           .need = Need::sign_in,
           .response = Schema::list(token),
           .handle = [](const Request& request) {
             Store store(request.home, Store::Access::reading);
             return listed(list_tokens(store, request.caller.id()));
           }});
  api.add({.id = "tokens.of_user",
           .path = "/api/users/{user}/tokens",
           .summary = "List an account's API tokens",
           .response = Schema::list(token),
           .handle = [](const Request& request) {
             Store store(request.home, Store::Access::reading);
             return listed(list_tokens(store, load_user(store, request.text("user")).id));
           }});
  api.add(
      {.id = "tokens.add",
       .method = Method::post,
       .path = "/api/tokens",
       .summary = "Make an API token, which may do what you may",
       .need = Need::sign_in,
       .request = Schema::object(
           {{"name", Schema::label()},
            {"days", Schema::integer()
                         .between(1, most_token_days)
                         .optional()
                         .about("How long it lasts. One made with a token never outlasts that")}}),
       .response = token.with({{"token", Schema::text().about("Shown only this once")}}),
       .handle = post_token});
  api.add({.id = "tokens.revoke",
           .method = Method::remove,
           .path = "/api/tokens/{id}",
           .summary = "Revoke a token of yours, or as an administrator anybody's",
           .need = Need::sign_in,
           .handle = delete_token});
}

}  // namespace

void add_account_routes(Api& api) {
  add_user_routes(api);
  add_group_routes(api);
  add_token_routes(api);
}

}  // namespace streammill::server

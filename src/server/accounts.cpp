#include "server/accounts.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "config/reference.h"
#include "server/refusal.h"

namespace streammill::server {
namespace {

constexpr auto kinds_of_grant =
    std::to_array<std::pair<std::string_view, std::vector<std::string> Group::*>>(
        {{"permission", &Group::permissions},
         {"profile", &Group::profiles},
         {"namespace", &Group::namespaces},
         {"remote_profile", &Group::remote_profiles}});

std::vector<std::string> first_column(const std::vector<Sqlite::Row>& rows) {
  std::vector<std::string> values;
  values.reserve(rows.size());
  for (const auto& row : rows) values.push_back(row[0]);
  return values;
}

Refusal unknown(std::string_view kind, const std::string& name) {
  return {Status::not_found, "not_found",
          fmt("there is no {} {}. Check its name, or add it first.", kind, in_quotes(name))};
}

std::int64_t group_id(Store& store, const std::string& name) {
  const auto rows = store.run("select id from user_groups where name = ?", {name});
  if (rows.empty()) throw unknown("group", name);
  return std::stoll(rows[0][0]);
}

Group load_group(Store& store, const std::string& name) {
  const std::int64_t id = group_id(store, name);
  Group group{.name = store.run("select name from user_groups where id = ?", {id})[0][0],
              .members = first_column(store.run("select name from users join members on user = id "
                                                "where user_group = ? order by 1",
                                                {id}))};
  for (const auto& [kind, names] : kinds_of_grant) {
    group.*names = first_column(store.run(
        "select name from grants where user_group = ? and kind = ? order by 1", {id, kind}));
  }
  return group;
}

void keep_an_administrator(Store& store, const User& user) {
  const auto admins = store.run("select id from users where admin");
  if (admins.size() == 1 && std::stoll(admins[0][0]) == user.id) {
    throw Refusal(Status::conflict, "last_administrator",
                  fmt("{} is the only administrator. Make another first.", in_quotes(user.name)));
  }
}

void require_profiles(Store& store, const std::vector<std::string>& profiles) {
  for (const std::string& profile : profiles) {
    if (store.run("select 1 from profiles where name = ?", {profile}).empty()) {
      throw unknown("profile", profile);
    }
  }
}

void set_groups(Store& store, std::int64_t user, const std::vector<std::string>& groups) {
  store.run("delete from members where user = ?", {user});
  for (const std::string& group : groups) {
    store.run("insert or ignore into members values (?, ?)", {user, group_id(store, group)});
  }
}

}  // namespace

void check_new_user(Store& store, const std::string& name) {
  // ASCII only, so that no name can pass for another in the audit log.
  const auto is_allowed = [](char letter) {
    return is_name_character(letter) || letter == '@' || letter == '+';
  };
  if (!is_valid_name(name.substr(0, 1)) || name.size() > 100 ||
      !std::ranges::all_of(name, is_allowed)) {
    throw Error(ErrorCode::invalid_argument,
                "that cannot be a user's name. Use up to 100 letters, digits, '_', '-', '.', '+' "
                "and '@', beginning with a letter or digit.");
  }
  if (find_user(store, name)) {
    throw Refusal(Status::conflict, "exists",
                  fmt("there is already a user {}. Choose another name.", in_quotes(name)));
  }
}

User add_user(Store& store, const User& user) {
  check_new_user(store, user.name);
  const auto rows = store.run(
      "insert into users (name, password_hash, admin, created_ms) values (?, ?, ?, ?) returning id",
      {user.name, user.password_hash, user.admin ? 1 : 0, user.created.time_since_epoch().count()});
  set_groups(store, std::stoll(rows[0][0]), user.groups);
  return load_user(store, user.name);
}

void update_user(Store& store, const User& user) {
  if (!user.admin) keep_an_administrator(store, user);
  store.run("update users set password_hash = ?, admin = ? where id = ?",
            {user.password_hash, user.admin ? 1 : 0, user.id});
  set_groups(store, user.id, user.groups);
}

void remove_user(Store& store, const std::string& name) {
  const User user = load_user(store, name);
  keep_an_administrator(store, user);
  store.run("delete from users where id = ?", {user.id});
}

std::optional<User> find_user(Store& store, const std::string& name) {
  const auto rows = store.run(
      "select id, name, password_hash, admin, created_ms from users where name = ?", {name});
  if (rows.empty()) return std::nullopt;
  const Sqlite::Row& row = rows[0];
  const std::int64_t id = std::stoll(row[0]);
  return User{.id = id,
              .name = row[1],
              .password_hash = row[2],
              .admin = row[3] == "1",
              .created = TimePoint(Duration(std::stoll(row[4]))),
              .groups = first_column(store.run("select name from user_groups join members on "
                                               "user_group = id where user = ? order by 1",
                                               {id}))};
}

User load_user(Store& store, const std::string& name) {
  std::optional<User> user = find_user(store, name);
  if (!user) throw unknown("user", name);
  return std::move(*user);
}

std::vector<User> list_users(Store& store) {
  std::vector<User> users;
  for (const auto& row : store.run("select name from users order by 1")) {
    users.push_back(load_user(store, row[0]));
  }
  return users;
}

bool has_administrator(Store& store) {
  return !store.run("select 1 from users where admin limit 1").empty();
}

Group save_group(Store& store, const Group& group) {
  check_name(group.name, "group");
  require_profiles(store, group.profiles);
  require_profiles(store, group.remote_profiles);
  store.run("insert or ignore into user_groups (name) values (?)", {group.name});
  const std::int64_t id = group_id(store, group.name);
  store.run("delete from members where user_group = ?", {id});
  for (const std::string& member : group.members) {
    store.run("insert or ignore into members values (?, ?)", {load_user(store, member).id, id});
  }
  store.run("delete from grants where user_group = ?", {id});
  for (const auto& [kind, names] : kinds_of_grant) {
    for (const std::string& name : group.*names) {
      store.run("insert or ignore into grants values (?, ?, ?)", {id, kind, name});
    }
  }
  return load_group(store, group.name);
}

void remove_group(Store& store, const std::string& name) {
  store.run("delete from user_groups where id = ?", {group_id(store, name)});
}

std::vector<Group> list_groups(Store& store) {
  std::vector<Group> groups;
  for (const auto& row : store.run("select name from user_groups order by 1")) {
    groups.push_back(load_group(store, row[0]));
  }
  return groups;
}

Caller caller_for(Store& store, const User& user) {
  Caller::Grants grants{.admin = user.admin};
  for (const auto& row :
       store.run("select kind, name from grants join members using (user_group) where user = ?",
                 {user.id})) {
    const std::string& name = row[1];
    if (row[0] == "profile") grants.profiles.insert(name);
    if (row[0] == "namespace") grants.namespaces.insert(name);
    if (row[0] == "remote_profile") grants.remote_profiles.insert(name);
    if (row[0] != "permission") continue;
    if (name == name_of(Need::manage_streams)) grants.manage_streams = true;
    if (name == name_of(Need::use_streams)) grants.use_streams = true;
  }
  return {user.id, user.name, std::move(grants)};
}

}  // namespace streammill::server

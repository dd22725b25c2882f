#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "config/store.h"
#include "server/access.h"

/// People and their groups. Their names are matched without regard to case.
namespace streammill::server {

struct User {
  std::int64_t id = 0;
  std::string name;
  std::string password_hash;
  bool admin = false;
  TimePoint created;
  std::vector<std::string> groups;
};

struct Group {
  std::string name;
  std::vector<std::string> members;
  /// Of manage_streams and use_streams.
  std::vector<std::string> permissions;
  std::vector<std::string> profiles;
  std::vector<std::string> namespaces;
  /// Whose credentials its members may take to other machines.
  std::vector<std::string> remote_profiles;
};

/// Throws unless it could be a new account's.
void check_new_user(Store& store, const std::string& name);
/// Gives `user` as saved, with its id.
User add_user(Store& store, const User& user);
/// Saves its password, groups and rank. Refuses to leave no administrator.
void update_user(Store& store, const User& user);
/// With its sessions and tokens. Refuses the last administrator.
void remove_user(Store& store, const std::string& name);

std::optional<User> find_user(Store& store, const std::string& name);
/// Throws a Refusal if there is none.
User load_user(Store& store, const std::string& name);
std::vector<User> list_users(Store& store);
[[nodiscard]] bool has_administrator(Store& store);

/// Adds or replaces one, and gives it as saved. Its members and profiles must exist.
Group save_group(Store& store, const Group& group);
void remove_group(Store& store, const std::string& name);
std::vector<Group> list_groups(Store& store);

/// The account with all that its groups grant.
Caller caller_for(Store& store, const User& user);

}  // namespace streammill::server

#include "engine/collections.h"

#include <optional>

#include "base/error.h"
#include "base/text.h"
#include "config/home.h"
#include "config/profiles.h"
#include "config/reference.h"
#include "config/secret_fields.h"
#include "engine/connect.h"
#include "engine/remote_profiles.h"

namespace streammill {
namespace {

struct Record {
  Collection collection;
  /// Whether the profile was saved for this collection.
  bool owns_profile = false;
};

std::optional<Record> record_of(Store& store, const std::string& name) {
  const auto rows =
      store.run("select profile, label, owns_profile from collections where name = ?", {name});
  if (rows.empty()) return std::nullopt;
  return Record{.collection = {.name = name, .profile = rows[0][0], .group = rows[0][1]},
                .owns_profile = rows[0][2] == "1"};
}

Record require(Store& store, const std::string& name) {
  if (const auto record = record_of(store, name)) return *record;
  std::vector<std::string> names;
  for (const auto& row : store.run("select name from collections")) names.push_back(row[0]);
  throw Error(ErrorCode::invalid_config,
              fmt("there is no collection {}.{} See `streammill collection list`, or make one with "
                  "`streammill collection create`.",
                  in_quotes(name), did_you_mean(name, names)));
}

/// A profile that was saved for a collection is in this home folder, whatever a server has.
Collection usable(Record record) {
  if (record.owns_profile && uses_remote_profiles()) {
    record.collection.profile.insert(0, local_profile_prefix);
  }
  return std::move(record.collection);
}

void check_collection_name(const std::string& name) {
  if (is_valid_name(name) && name.find('.') == std::string::npos) return;
  throw Error(ErrorCode::invalid_argument,
              "that cannot be a collection's name, which is also its tables' namespace. Use "
              "letters, digits, '_' and '-', beginning with a letter or digit.");
}

[[noreturn]] void refuse_different(const std::string& name) {
  throw Error(ErrorCode::invalid_config,
              fmt("there is already a different collection {}. Choose another name, or add "
                  "--replace.",
                  in_quotes(name)));
}

std::string unused_profile_name(Store& store, const std::string& wanted) {
  std::string name = wanted;
  for (int number = 2; !store.run("select 1 from profiles where name = ?", {name}).empty();) {
    name = fmt("{}.{}", wanted, number++);
  }
  return name;
}

void drop_own_profile(Store& store, const Record& record) {
  const std::string& profile = record.collection.profile;
  if (record.owns_profile &&
      store.run("select 1 from collections where profile = ?", {profile}).empty()) {
    remove_profile(store, profile);
  }
}

}  // namespace

Collection find_collection(const std::string& name) {
  Store store(home_folder(), Store::Access::reading);
  return usable(require(store, name));
}

std::vector<Collection> list_collections() {
  Store store(home_folder(), Store::Access::reading);
  std::vector<Collection> collections;
  for (const auto& row : store.run("select name from collections order by label, name")) {
    collections.push_back(usable(require(store, row[0])));
  }
  return collections;
}

SavedCollection create_collection(const NewCollection& wanted) {
  check_collection_name(wanted.name);
  if (!wanted.group.empty()) check_name(wanted.group, "group");
  const auto* given = std::get_if<Profile>(&wanted.connection);
  const Profile profile = given ? *given : find_profile(std::get<std::string>(wanted.connection));

  Store store(home_folder(), Store::Access::writing);
  const std::optional<Record> old = record_of(store, wanted.name);
  const bool owned = old && old->owns_profile;
  SavedCollection saved{.collection = {.name = wanted.name, .group = wanted.group}};
  std::string& target = saved.collection.profile;
  if (given) {
    target = owned ? old->collection.profile : unused_profile_name(store, wanted.name);
    if (owned && !wanted.replace && !is_saved_as(store, target, profile)) {
      refuse_different(wanted.name);
    }
    saved.moved = add_profile(store, target, profile, wanted.replace);
  } else {
    target = std::get<std::string>(wanted.connection);
  }
  const bool same_profile = old && old->collection.profile == target;
  if (old && !wanted.replace && (!same_profile || old->collection.group != wanted.group)) {
    refuse_different(wanted.name);
  }
  const std::int64_t owns = given || (owned && same_profile) ? 1 : 0;
  store.run("insert or replace into collections values (?, ?, ?, ?)",
            {wanted.name, target, wanted.group, owns});
  if (old && wanted.replace) {
    drop_own_profile(store, *old);
    store.run("update functions set revision = revision + 1 where collection = ?", {wanted.name});
  }
  saved.warnings = missing_secret_warnings(store, profile.fields);
  store.commit();
  return saved;
}

void remove_collection(const std::string& name) {
  Store store(home_folder(), Store::Access::writing);
  const Record record = require(store, name);
  std::vector<std::string> functions;
  for (const auto& row : store.run("select name from functions where collection = ?", {name})) {
    functions.push_back(row[0]);
  }
  if (!functions.empty()) {
    throw Error(ErrorCode::invalid_config,
                fmt("the collection {} still has functions: {}. Remove them first, with "
                    "`streammill fn remove`.",
                    in_quotes(name), join(functions, ", ")));
  }
  store.run("delete from collections where name = ?", {name});
  drop_own_profile(store, record);
  store.commit();
}

}  // namespace streammill

#include "config/profiles.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "config/profile_fields.h"
#include "config/secret_fields.h"
#include "config/secrets.h"

namespace streammill {
namespace {

// A record is not parsed as a user's file is, so that a stricter parser cannot lock anyone out.
std::string to_record(const Profile& profile) {
  return nlohmann::json{{"type", name_of(profile.type)}, {"fields", profile.fields}}.dump();
}

Profile from_record(const std::string& record) {
  const auto json = nlohmann::json::parse(record);
  return {.type = parse_broker_type(json.at("type").get<std::string>()),
          .fields = json.at("fields")};
}

bool is_bare_secret(const Profile& profile, const std::string& field) {
  return holds_secret(profile.type, field) && !Reference::parse(profile.get(field));
}

/// Whether adding `given` would give `saved` again.
bool is_same(Store& store, Profile saved, const Profile& given) {
  for (auto& [field, value] : saved.fields) {
    const auto reference = Reference::parse(value);
    if (given.has(field) && is_bare_secret(given, field) && reference &&
        reference->source == Reference::Source::store) {
      value = find_secret(store, reference->name).value_or("");
    }
  }
  return saved == given;
}

[[noreturn]] void refuse_unknown(Store& store, const std::string& name) {
  std::vector<std::string> names;
  for (const auto& row : store.run("select name from profiles")) names.push_back(row[0]);
  throw Error(ErrorCode::invalid_config,
              fmt("there is no profile {}.{} See `streammill profile list`, save one with "
                  "`streammill profile add`, or give a URL such as kafka://localhost:9092.",
                  in_quotes(name), did_you_mean(name, names)));
}

}  // namespace

std::vector<std::string> add_profile(Store& store, const std::string& name, Profile profile,
                                     bool replace) {
  check_name(name, "profile");
  const auto old = store.run("delete from profiles where name = ? returning document", {name});
  if (!old.empty() && !replace) {
    const Profile saved = from_record(old[0][0]);
    if (!is_same(store, saved, profile)) {
      throw Error(ErrorCode::invalid_config,
                  fmt("there is already a different profile {}. Choose another name, or ask to "
                      "replace it (--replace, or replace=True).",
                      in_quotes(name)));
    }
    profile = saved;
  }
  remove_orphaned_secrets(store, stored_secrets_of(profile.fields));

  std::vector<std::string> notes =
      move_secrets(store, name, profile.fields,
                   [&](std::string_view field) { return holds_secret(profile.type, field); });
  store.run("insert into profiles values (?, ?, ?)",
            {name, to_record(profile), wall_clock_now().time_since_epoch().count()});
  return notes;
}

bool is_saved_as(Store& store, const std::string& name, const Profile& profile) {
  return is_same(store, load_profile(store, name), profile);
}

std::set<std::string> missing_secrets(Store& store, const Profile& profile) {
  return missing_secrets(store, profile.fields);
}

Profile load_profile(Store& store, const std::string& name) {
  check_name(name, "profile");
  const auto rows = store.run("select document from profiles where name = ?", {name});
  if (rows.empty()) refuse_unknown(store, name);
  return from_record(rows[0][0]);
}

std::vector<NamedProfile> list_profiles(Store& store) {
  std::vector<NamedProfile> profiles;
  for (const auto& row : store.run("select name, document from profiles order by 1")) {
    profiles.push_back({.name = row[0], .profile = from_record(row[1])});
  }
  return profiles;
}

std::vector<std::string> remove_profile(Store& store, const std::string& name) {
  check_name(name, "profile");
  const auto users = store.run("select name from collections where profile = ?", {name});
  if (!users.empty()) {
    throw Error(ErrorCode::invalid_config,
                fmt("the collection {} uses this profile. Remove the collection first, or give it "
                    "another with `streammill collection create --replace`.",
                    in_quotes(users[0][0])));
  }
  // A later profile of this name may be another cluster.
  store.run("delete from grants where kind in ('profile', 'remote_profile') and name = ?", {name});
  store.run("delete from enabled_topics where profile = ?", {name});
  if (store.run("delete from profiles where name = ? returning 1", {name}).empty()) {
    refuse_unknown(store, name);
  }
  return remove_orphaned_secrets(store, {});
}

std::vector<std::string> profiles_using(Store& store, const std::string& secret) {
  std::vector<std::string> names;
  for (const auto& [name, profile] : list_profiles(store)) {
    if (stored_secrets_of(profile.fields).contains(secret)) names.push_back(name);
  }
  return names;
}

}  // namespace streammill

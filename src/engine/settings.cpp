#include "engine/settings.h"

#include <utility>

#include "base/small_file.h"
#include "base/text.h"
#include "config/home.h"
#include "config/secret_fields.h"
#include "engine/remote_profiles.h"

namespace streammill::settings {
namespace {

Store for_reading() { return {home_folder(), Store::Access::reading}; }
Store for_writing() { return {home_folder(), Store::Access::writing}; }

}  // namespace

ParsedProfile read_profile_file(const std::filesystem::path& file) {
  const std::filesystem::path path = with_tilde_expanded(file.native());
  return parse_profile(read_small_file(path, max_profile_bytes, "the profile file"), path);
}

Saved add_profile(const std::string& name, ParsedProfile parsed, bool replace) {
  check_name(name, "profile");
  Store store = for_writing();
  Saved saved{.warnings = std::move(parsed.notes),
              .moved = streammill::add_profile(store, name, parsed.profile, replace)};
  for (std::string& warning : missing_secret_warnings(store, parsed.profile.fields)) {
    saved.warnings.push_back(std::move(warning));
  }
  store.commit();
  if (uses_remote_profiles()) {
    saved.warnings.push_back(
        fmt("saved on this machine, but while STREAMMILL_URL is set {0} means the server's "
            "profile. Name this one as {1}{0}.",
            name, local_profile_prefix));
  }
  return saved;
}

Profile load_profile(const std::string& name) {
  Store store = for_reading();
  return streammill::load_profile(store, name);
}

std::vector<NamedProfile> list_profiles() {
  Store store = for_reading();
  return streammill::list_profiles(store);
}

std::vector<std::string> remove_profile(const std::string& name) {
  Store store = for_writing();
  std::vector<std::string> secrets = streammill::remove_profile(store, name);
  store.commit();
  return secrets;
}

void set_secret(const std::string& name, std::string_view value) {
  Store store = for_writing();
  streammill::set_secret(store, name, value);
  store.commit();
}

std::vector<SecretUse> list_secrets() {
  Store store = for_reading();
  std::vector<SecretUse> uses;
  for (const SecretInfo& secret : streammill::list_secrets(store)) {
    uses.push_back({.secret = secret, .profiles = users_of_secret(store, secret.name)});
  }
  return uses;
}

std::string remove_secret(const std::string& name) {
  Store store = for_writing();
  streammill::remove_secret(store, name);
  const std::vector<std::string> users = users_of_secret(store, name);
  store.commit();
  if (users.empty()) return "";
  return fmt("until {} is set again, these profiles lack it: {}.", name, join(users, ", "));
}

}  // namespace streammill::settings

#include "config/secrets.h"

#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "base/text.h"
#include "config/home_layout.h"
#include "config/secret_key.h"

namespace streammill {
namespace {

std::filesystem::path key_file(const Store& store) { return store.home() / in_home::key; }

[[noreturn]] void refuse_key(const Store& store, bool found) {
  throw Error(ErrorCode::invalid_config,
              fmt("the secrets cannot be decrypted, as their key {} is {}. Restore that file from "
                  "a backup, or remove each secret with `streammill secret remove` and set it "
                  "again.",
                  in_quotes(key_file(store).native()),
                  found ? "not the one that they were saved with" : "missing or damaged"));
}

/// A new key is made only when no other secret depends on the old, which may yet be restored.
SecretKey key_for_setting(Store& store, const std::string& name) {
  const auto others = store.run("select name, sealed from secrets where name != ?", {name});
  const std::optional<SecretKey> key = SecretKey::load(key_file(store));
  if (others.empty()) return key ? *key : SecretKey::create(key_file(store));
  const auto opens = [&](const Sqlite::Row& row) { return key->open(row[0], row[1]).has_value(); };
  if (!key || std::ranges::none_of(others, opens)) refuse_key(store, key.has_value());
  return *key;
}

std::string no_such_secret(Store& store, const std::string& name) {
  std::vector<std::string> names;
  for (const SecretInfo& secret : list_secrets(store)) names.push_back(secret.name);
  return fmt("there is no secret {}.{}", in_quotes(name), did_you_mean(name, names));
}

}  // namespace

void set_secret(Store& store, const std::string& name, std::string_view value,
                SecretOrigin origin) {
  check_name(name, "secret");
  if (value.empty() || value.size() > max_secret_bytes || value.find('\0') != std::string::npos) {
    throw Error(ErrorCode::invalid_argument,
                fmt("a secret's value must be text, not empty, and at most {}. Nothing was saved.",
                    format_bytes(max_secret_bytes)));
  }
  store.run(
      "insert into secrets values (?, ?, ?, ?) on conflict do update "
      "set sealed = excluded.sealed, updated_ms = excluded.updated_ms",
      {name, key_for_setting(store, name).seal(name, value),
       std::int64_t{origin == SecretOrigin::profile ? 1 : 0},
       wall_clock_now().time_since_epoch().count()});
}

std::optional<std::string> find_secret(Store& store, const std::string& name) {
  const auto rows = store.run("select sealed from secrets where name = ?", {name});
  if (rows.empty()) return std::nullopt;
  const std::optional<SecretKey> key = SecretKey::load(key_file(store));
  std::optional<std::string> value = key ? key->open(name, rows[0][0]) : std::nullopt;
  if (!value) refuse_key(store, key.has_value());
  return value;
}

std::vector<SecretInfo> list_secrets(Store& store) {
  std::vector<SecretInfo> secrets;
  for (const auto& row :
       store.run("select name, from_profile, updated_ms from secrets order by 1")) {
    secrets.push_back({.name = row[0],
                       .origin = row[1] == "1" ? SecretOrigin::profile : SecretOrigin::user,
                       .updated = TimePoint(Duration(std::stoll(row[2])))});
  }
  return secrets;
}

void remove_secret(Store& store, const std::string& name) {
  check_name(name, "secret");
  if (store.run("delete from secrets where name = ? returning 1", {name}).empty()) {
    throw Error(ErrorCode::invalid_config,
                no_such_secret(store, name) + " See `streammill secret list`.");
  }
}

std::string resolve(const Reference& reference, const std::filesystem::path& home) {
  if (reference.source == Reference::Source::environment) {
    const char* variable = std::getenv(reference.name.c_str());
    std::string value = variable == nullptr ? "" : variable;
    // A file of variables from Windows leaves a line end, and so does `echo | base64`.
    value.erase(value.find_last_not_of("\r\n") + 1);
    if (!value.empty()) return value;
    throw Error(ErrorCode::invalid_config,
                fmt("the environment variable {} is not set, or is empty. Set it to the secret.",
                    reference.name));
  }
  Store store(home, Store::Access::reading);
  if (std::optional<std::string> value = find_secret(store, reference.name)) return *value;
  throw Error(ErrorCode::invalid_config,
              fmt("{} Save it with `streammill secret set {}`.",
                  no_such_secret(store, reference.name), reference.name));
}

}  // namespace streammill

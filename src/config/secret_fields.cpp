#include "config/secret_fields.h"

#include "base/text.h"
#include "config/profiles.h"
#include "config/saved_catalog.h"
#include "config/secrets.h"

namespace streammill {
namespace {

std::set<std::string> secret_names(Store& store) {
  std::set<std::string> names;
  for (const SecretInfo& secret : list_secrets(store)) names.insert(secret.name);
  return names;
}

std::string unused_secret_name(Store& store, const std::string& wanted) {
  const std::set<std::string> taken = secret_names(store);
  std::string name = wanted;
  for (int number = 2; taken.contains(name); ++number) name = fmt("{}.{}", wanted, number);
  return name;
}

}  // namespace

std::set<std::string> stored_secrets_of(const Fields& fields) {
  std::set<std::string> names;
  for (const auto& [field, value] : fields) {
    const auto reference = Reference::parse(value);
    if (reference && reference->source == Reference::Source::store) names.insert(reference->name);
  }
  return names;
}

std::set<std::string> missing_secrets(Store& store, const Fields& fields) {
  std::set<std::string> missing = stored_secrets_of(fields);
  for (const std::string& name : secret_names(store)) missing.erase(name);
  return missing;
}

std::vector<std::string> missing_secret_warnings(Store& store, const Fields& fields) {
  std::vector<std::string> warnings;
  for (const std::string& secret : missing_secrets(store, fields)) {
    warnings.push_back(
        fmt("the secret {0} is not set yet. Save it with `streammill secret set {0}`.", secret));
  }
  return warnings;
}

std::vector<std::string> move_secrets(Store& store, const std::string& owner, Fields& fields,
                                      const std::function<bool(std::string_view)>& is_secret) {
  std::vector<std::string> notes;
  for (auto& [field, value] : fields) {
    if (!is_secret(field) || Reference::parse(value)) continue;
    const Reference moved{.name = unused_secret_name(store, fmt("{}.{}", owner, field))};
    set_secret(store, moved.name, value, SecretOrigin::profile);
    value = moved.text();
    notes.push_back(fmt("{} was moved to the secret store, as {}.", field, value));
  }
  return notes;
}

std::vector<std::string> remove_orphaned_secrets(Store& store, const std::set<std::string>& keep) {
  std::vector<std::string> removed;
  for (const SecretInfo& secret : list_secrets(store)) {
    if (secret.origin == SecretOrigin::profile && !keep.contains(secret.name) &&
        users_of_secret(store, secret.name).empty()) {
      remove_secret(store, secret.name);
      removed.push_back(secret.name);
    }
  }
  return removed;
}

std::vector<std::string> users_of_secret(Store& store, const std::string& secret) {
  std::vector<std::string> names = profiles_using(store, secret);
  if (stored_secrets_of(load_catalog_settings(store)).contains(secret)) {
    names.emplace_back("the catalog");
  }
  return names;
}

}  // namespace streammill

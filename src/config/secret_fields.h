#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "config/store.h"

namespace streammill {

/// The settings of a profile or of the catalog, whose values may be references to secrets.
using Fields = std::map<std::string, std::string, std::less<>>;

/// The names in the secret store that they refer to.
std::set<std::string> stored_secrets_of(const Fields& fields);

/// Those of them that the store lacks, and a sentence for each.
std::set<std::string> missing_secrets(Store& store, const Fields& fields);
std::vector<std::string> missing_secret_warnings(Store& store, const Fields& fields);

/// Stores each secret field's value as OWNER.FIELD, and leaves a reference in its place. Returns a
/// sentence for each.
std::vector<std::string> move_secrets(Store& store, const std::string& owner, Fields& fields,
                                      const std::function<bool(std::string_view)>& is_secret);

/// Removes the secrets that were moved so and that nothing refers to, and returns their names.
std::vector<std::string> remove_orphaned_secrets(Store& store, const std::set<std::string>& keep);

/// The names of the profiles that refer to a stored secret, and "the catalog" if that does.
std::vector<std::string> users_of_secret(Store& store, const std::string& secret);

}  // namespace streammill

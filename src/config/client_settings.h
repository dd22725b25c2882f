#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace streammill {

/// The names of librdkafka's settings.
const std::vector<std::string>& client_setting_names();

/// Whether this is a setting of the Java client that means nothing here.
[[nodiscard]] bool is_java_only(std::string_view name);

/// Checks one of client_setting_names(), and returns whether there is any need to pass it on.
/// Throws invalid_config for a bad value, or a setting that would break a guarantee.
/// Of a reference, only the name can be checked.
bool check_client_setting(const std::string& name, const std::string& value);

}  // namespace streammill

#pragma once

#include <string>

// For nlohmann::json and nlohmann::ordered_json alike.

namespace streammill {

/// A member of an object, or "" if it is no string or `object` is no object.
template <class Json>
std::string text_of(const Json& object, const char* name) {
  const auto found = object.find(name);
  return found != object.end() && found->is_string() ? found->template get<std::string>() : "";
}

/// Compact. What is not UTF-8 is replaced rather than refused.
template <class Json>
std::string json_text_of(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace streammill

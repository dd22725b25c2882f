#pragma once

#include <cstdint>
#include <string>
#include <utility>

// For nlohmann::json and nlohmann::ordered_json alike.

namespace streammill {

/// A member of an object, or "" if it is no string or `object` is no object.
template <class Json>
std::string text_of(const Json& object, const char* name) {
  const auto found = object.find(name);
  return found != object.end() && found->is_string() ? found->template get<std::string>() : "";
}

/// Whether it is a whole number that fits.
template <class Integer, class Json>
bool is_integer(const Json& value) {
  if (value.is_number_unsigned())
    return std::in_range<Integer>(value.template get<std::uint64_t>());
  return value.is_number_integer() && std::in_range<Integer>(value.template get<std::int64_t>());
}

/// Throws a Json::exception for any other value, where `get` would cast any number.
template <class Integer, class Json>
Integer integer_of(const Json& value) {
  constexpr int number_overflow = 406;
  if (!is_integer<Integer>(value)) {
    throw Json::out_of_range::create(number_overflow, "a value is not a whole number in range",
                                     &value);
  }
  return value.template get<Integer>();
}

/// Compact. What is not UTF-8 is replaced rather than refused.
template <class Json>
std::string json_text_of(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace streammill

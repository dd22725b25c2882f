#pragma once

#include <map>
#include <string>
#include <string_view>

namespace streammill {

/// The profile fields and client settings that a Java client's sasl.jaas.config stands for.
/// sasl_mechanism is among them if the login module allows only one. Errors quote nothing.
std::map<std::string, std::string> fields_of_jaas(std::string_view config);

}  // namespace streammill

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "config/profile.h"

namespace streammill {

enum class FieldKind : std::uint8_t {
  text,
  secret,
  path,
  hosts,  // host[:port], separated by commas
  url,
  urls,
  // From here on a value cannot be a reference to a secret.
  topics,
  choice,
  count,
  days,
  flag,
};

/// One row of the profile schema.
struct Field {
  std::string_view name;
  FieldKind kind = FieldKind::text;
  /// Other spellings, separated by spaces. A nested one is written with dots.
  std::string_view aliases;
  /// librdkafka's name for it, if the value goes there as it is. Also accepted as a spelling.
  std::string_view kafka_setting;
  /// The values of a choice or the schemes of a URL, separated by spaces.
  std::string_view allowed;
  /// The fields that receive a user and a password found inside the address.
  std::string_view user_field;
  std::string_view password_field;
};

/// In the order that documents list them.
std::vector<const Field*> fields_of(BrokerType type);

/// By any spelling, or null.
const Field* find_field(BrokerType type, std::string_view spelling);

/// A name without its case and punctuation, so that saslUsername equals sasl.username.
std::string bare_spelling(std::string_view name);

/// Whether the value of a field, or of a group's member, must never be shown or stored as it is.
[[nodiscard]] bool holds_secret(BrokerType type, std::string_view field);

}  // namespace streammill

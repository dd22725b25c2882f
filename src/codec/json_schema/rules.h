#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace streammill::json_schema {

/// A set of JSON's types.
namespace types {
constexpr unsigned null = 1;
constexpr unsigned boolean = 2;
constexpr unsigned integer = 4;
constexpr unsigned fraction = 8;
constexpr unsigned string = 16;
constexpr unsigned array = 32;
constexpr unsigned object = 64;
constexpr unsigned number = integer | fraction;
constexpr unsigned all = 127;
}  // namespace types

enum class TimeForm : std::uint8_t { none, date, date_time };

/// The values of an `enum` or a `const`. Any array or object passes if it lists one.
struct Choices {
  std::set<std::string, std::less<>> strings;
  std::set<double> numbers;
  std::set<bool> booleans;
};

/// One schema of a document, as far as we follow it. A null rule allows anything.
struct Rule {
  unsigned types = types::all;
  /// What is left of `types` by `all_of` and `any_of`.
  unsigned possible_types = types::all;
  TimeForm time = TimeForm::none;
  std::optional<Choices> choices;

  std::vector<std::string> property_order;
  std::map<std::string, const Rule*, std::less<>> properties;
  std::vector<std::string> required;
  const Rule* other_properties = nullptr;
  const Rule* items = nullptr;

  /// From `allOf` and `$ref`. Neither these nor `any_of` lead back to this rule.
  std::vector<const Rule*> all_of;
  /// From `anyOf` and `oneOf`: a value must meet one rule of each group.
  std::vector<std::vector<const Rule*>> any_of;
};

/// The text of the document that a `$ref` names, if it is at hand.
using Documents = std::function<std::optional<std::string>(const std::string& name)>;

/// The root is the first. Throws invalid_schema.
std::deque<Rule> read_rules(std::string_view text, const Documents& documents);

}  // namespace streammill::json_schema

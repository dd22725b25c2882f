#include "codec/json_schema/check.h"

#include <array>
#include <cmath>
#include <cstdlib>

#include "base/text.h"
#include "codec/json/misfit.h"
#include "codec/json/parser.h"
#include "codec/record/iso_time.h"

namespace streammill::json_schema {
namespace {

using json::Element;

double number_in(const Element& value) {
  if (!value.is_string()) return value.get_double().value_unsafe();
  const std::string digits(*json::special_number(value.get_string().value_unsafe()));
  return std::strtod(digits.c_str(), nullptr);
}

unsigned type_of(const Element& value) {
  if (string_in(value)) return types::string;
  if (value.is_object()) return types::object;
  if (value.is_array()) return types::array;
  if (value.is_bool()) return types::boolean;
  if (value.is_null()) return types::null;
  const double number = number_in(value);
  return std::isfinite(number) && std::trunc(number) == number ? types::integer : types::fraction;
}

std::string in_words(unsigned wanted) {
  constexpr auto names = std::to_array<std::string_view>(
      {"null", "a boolean", "an integer", "a number", "a string", "an array", "an object"});
  if ((wanted & types::fraction) != 0) wanted &= ~types::integer;
  std::vector<std::string> words;
  for (unsigned i = 0; i < names.size(); ++i) {
    if ((wanted >> i) % 2 != 0) words.emplace_back(names.at(i));
  }
  return join(words, " or ");
}

bool is_among(const Element& value, unsigned type, const Choices& choices) {
  if (type == types::string) return choices.strings.contains(*string_in(value));
  if (type == types::boolean) return choices.booleans.contains(value.get_bool().value_unsafe());
  if ((type & types::number) == 0) return true;
  return !std::isnan(number_in(value)) && choices.numbers.contains(number_in(value));
}

struct Breach {
  std::string path;
  std::string fault;
};

class Checker {
 public:
  /// Alternatives inside a recursive schema could otherwise take exponential time.
  explicit Checker(std::size_t text_size) : steps_left_(10'000 + (200 * text_size)) {}

  std::optional<Breach> check(const Element& value, const Rule* rule) {
    if (rule == nullptr) return std::nullopt;
    if (gave_up()) return Breach{};
    --steps_left_;
    const unsigned type = type_of(value);
    if (auto found = check_own(value, type, *rule)) return found;
    for (const Rule* other : rule->all_of) {
      if (auto found = check(value, other)) return found;
    }
    for (const auto& group : rule->any_of) {
      if (auto found = check_any(value, type, group)) return found;
    }
    return std::nullopt;
  }

  [[nodiscard]] bool gave_up() const { return steps_left_ == 0; }

 private:
  std::optional<Breach> check_own(const Element& value, unsigned type, const Rule& rule) {
    if (rule.possible_types == 0) return Breach{.fault = "is not allowed"};
    if ((rule.possible_types & type) == 0) {
      return Breach{.fault =
                        fmt("is {}, not {}", json::kind_of(value), in_words(rule.possible_types))};
    }
    if (rule.choices && !is_among(value, type, *rule.choices)) {
      return Breach{.fault = "is none of the values that are allowed"};
    }
    if (type == types::object) return check_members(value, rule);
    if (type == types::string) return check_time(*string_in(value), rule.time);
    if (type != types::array || rule.items == nullptr) return std::nullopt;
    std::size_t index = 0;
    const simdjson::dom::array items = value.get_array().value_unsafe();
    for (const Element item : items) {
      if (auto found = check(item, rule.items)) return inside(fmt("[{}]", index), *found);
      ++index;
    }
    return std::nullopt;
  }

  static std::optional<Breach> check_time(std::string_view text, TimeForm form) {
    using Kind = record::Value::Kind;
    if (form == TimeForm::none) return std::nullopt;
    const bool is_date = form == TimeForm::date;
    if (record::parse_iso_time(text).kind == (is_date ? Kind::date : Kind::timestamp))
      return std::nullopt;
    return Breach{.fault = is_date ? "is not a date" : "is not a date-time"};
  }

  std::optional<Breach> check_members(const Element& value, const Rule& rule) {
    const simdjson::dom::object members = value.get_object().value_unsafe();
    for (const std::string& name : rule.required) {
      if (members.at_key(name).error() == simdjson::SUCCESS) continue;
      return Breach{.path = "." + name, .fault = "is required, but missing"};
    }
    if (rule.properties.empty() && rule.other_properties == nullptr) return std::nullopt;
    for (const auto [name, member] : members) {
      const auto named = rule.properties.find(name);
      const Rule* own = named == rule.properties.end() ? rule.other_properties : named->second;
      if (auto found = check(member, own)) return inside(fmt(".{}", name), *found);
    }
    return std::nullopt;
  }

  std::optional<Breach> check_any(const Element& value, unsigned type,
                                  const std::vector<const Rule*>& group) {
    std::optional<Breach> only;
    std::size_t tried = 0;
    for (const Rule* rule : group) {
      if ((rule->possible_types & type) == 0) continue;
      only = check(value, rule);
      if (!only) return std::nullopt;
      ++tried;
    }
    return tried == 1 ? only : Breach{.fault = "fits none of its alternatives"};
  }

  static Breach inside(const std::string& step, const Breach& found) {
    return {.path = step + found.path, .fault = found.fault};
  }

  std::size_t steps_left_;
};

}  // namespace

std::optional<std::string> breach(const Element& value, const Rule& rule, std::size_t text_size) {
  Checker checker(text_size);
  const std::optional<Breach> found = checker.check(value, &rule);
  if (!found) return std::nullopt;
  if (checker.gave_up()) return "it has too many alternatives to check";
  const std::string_view path = found->path;
  return fmt("{} {}", path.empty() ? "it" : in_quotes(path.substr(path.starts_with('.') ? 1 : 0)),
             found->fault);
}

std::optional<std::string_view> string_in(const Element& value) {
  if (!value.is_string()) return std::nullopt;
  const std::string_view text = value.get_string().value_unsafe();
  return json::special_number(text) ? std::nullopt : std::optional(text);
}

}  // namespace streammill::json_schema

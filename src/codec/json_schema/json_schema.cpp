#include "codec/json_schema/json_schema.h"

#include <arrow/type.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "codec/json/forms.h"
#include "codec/json/parser.h"
#include "codec/json/scanner.h"
#include "codec/json_schema/check.h"
#include "codec/record/iso_time.h"
#include "schema/arrow_types.h"

namespace streammill {
namespace {

using json_schema::Rule;
using json_schema::TimeForm;
using Place = JsonSchema::Place;
namespace types = json_schema::types;

/// The bits of TimeNeeds.
constexpr unsigned not_a_time = 1;
constexpr unsigned needs_nanoseconds = 2;
constexpr unsigned beyond_nanoseconds = 4;

constexpr std::size_t deepest_place = 60;

/// Lays the rules out as a tree of places.
class Outliner {
 public:
  /// `alternatives` are the rules that a value there may be under.
  Place outline(const std::vector<const Rule*>& alternatives) {
    if (++places_ > max_fields) {
      throw Error(ErrorCode::invalid_schema,
                  fmt("it has more than {} fields, nested ones included, which is the limit.",
                      with_commas(max_fields)));
    }
    std::vector<const Rule*> rules;
    std::set<const Rule*> seen;
    unsigned possible = 0;
    for (const Rule* rule : alternatives) {
      possible |= rule->possible_types;
      gather(rule, rules, seen);
    }
    Place place{.kind = kind_of(possible & ~types::null, rules),
                .nullable = (possible & types::null) != 0};
    const bool recurs =
        std::ranges::any_of(owners_, [&](auto* rule) { return seen.contains(rule); });
    if (recurs || depth_ == deepest_place) place.kind = Kind::json;
    if (place.kind == Kind::string) add_time(place, rules);
    if (place.kind == Kind::list) add_child(place, rules, [](auto& rule) { return rule.items; });
    if (place.kind == Kind::object) add_members(place, rules);
    return place;
  }

  [[nodiscard]] std::size_t time_places() const { return time_places_; }

 private:
  static void gather(const Rule* rule, std::vector<const Rule*>& rules,
                     std::set<const Rule*>& seen) {
    if (!seen.insert(rule).second) return;
    for (const Rule* other : rule->all_of) gather(other, rules, seen);
    rules.push_back(rule);
    for (const auto& group : rule->any_of) {
      for (const Rule* other : group) gather(other, rules, seen);
    }
  }

  static Kind kind_of(unsigned possible, const std::vector<const Rule*>& rules) {
    switch (possible) {
      case types::boolean:
        return Kind::boolean;
      case types::integer:
        return Kind::integer;
      case types::number:
        return Kind::floating;
      case types::string:
        return Kind::string;
      case types::array:
        return Kind::list;
      case types::object:
        return Kind::object;
      case 0:
      case types::all & ~types::null:
        // Properties without a type are meant for an object.
        return std::ranges::all_of(rules, [](auto* rule) { return rule->properties.empty(); })
                   ? Kind::null
                   : Kind::object;
      default:
        return Kind::json;
    }
  }

  void add_time(Place& place, const std::vector<const Rule*>& rules) {
    for (const Rule* rule : rules) place.time = std::max(place.time, rule->time);
    place.has_times = place.time != TimeForm::none;
    if (place.has_times) place.time_index = time_places_++;
  }

  template <class Pick>
  void add_child(Place& place, const std::vector<const Rule*>& rules, const Pick& pick) {
    const std::size_t owners_before = owners_.size();
    std::vector<const Rule*> alternatives;
    for (const Rule* rule : rules) {
      const Rule* picked = pick(*rule);
      if (picked == nullptr) continue;
      alternatives.push_back(picked);
      owners_.push_back(rule);
    }
    ++depth_;
    place.children.push_back(alternatives.empty() ? Place() : outline(alternatives));
    --depth_;
    owners_.resize(owners_before);
    place.has_times = place.has_times || place.children.back().has_times;
  }

  void add_members(Place& place, const std::vector<const Rule*>& rules) {
    std::set<std::string_view> named;
    for (const Rule* owner : rules) {
      for (const std::string& name : owner->property_order) {
        if (!named.insert(name).second) continue;
        place.names.push_back(name);
        add_child(place, rules, [&name](const Rule& rule) {
          const auto found = rule.properties.find(name);
          return found == rule.properties.end() ? nullptr : found->second;
        });
      }
    }
    if (!named.empty()) return;
    add_child(place, rules, [](const Rule& rule) { return rule.other_properties; });
    place.kind = place.children.front().kind == Kind::null ? Kind::null : Kind::map;
    if (place.kind == Kind::null) place.children.clear();
  }

  /// The rules whose members lead to the place in hand.
  std::vector<const Rule*> owners_;
  std::size_t depth_ = 0;
  std::size_t places_ = 0;
  std::size_t time_places_ = 0;
};

Shape shape_of(const Place& place) {
  Shape shape{.kind = place.kind, .names = place.names};
  for (const Place& child : place.children) shape.children.push_back(shape_of(child));
  return shape;
}

unsigned needs_of(std::string_view text, TimeForm form) {
  using TimeKind = record::Value::Kind;
  const record::Value time = record::parse_iso_time(text);
  const record::Int128 microseconds = (time.number < 0 ? -time.number : time.number) / 1000;
  // Some 35,000 years, which both a date and microseconds hold.
  const bool in_range = microseconds < (std::int64_t{1} << 60U);
  if (!in_range || time.kind != (form == TimeForm::date ? TimeKind::date : TimeKind::timestamp)) {
    return not_a_time;
  }
  return (time.number % 1000 != 0 ? needs_nanoseconds : 0) |
         (microseconds >= (std::int64_t{1} << double_bits) ? beyond_nanoseconds : 0);
}

void note(const json::Element& value, const Place* place, JsonSchema::TimeNeeds& needs) {
  if (place == nullptr || !place->has_times) return;
  if (const auto text = json_schema::string_in(value); text && place->time != TimeForm::none) {
    needs[place->time_index] |= static_cast<std::uint8_t>(needs_of(*text, place->time));
  } else if (value.is_object()) {
    const simdjson::dom::object members = value.get_object().value_unsafe();
    for (const auto [name, member] : members) note(member, place->child(name), needs);
  } else if (value.is_array() && place->kind == Kind::list) {
    const simdjson::dom::array items = value.get_array().value_unsafe();
    for (const json::Element item : items) note(item, &place->children.front(), needs);
  }
}

DataType time_type(const Place& place, unsigned needs, Extent& extent) {
  const bool fine = (needs & needs_nanoseconds) != 0;
  const bool far = (needs & beyond_nanoseconds) != 0;
  if ((needs & not_a_time) != 0 || (fine && far)) return arrow::utf8();
  if (place.time == TimeForm::date) return arrow::date32();
  extent.bits = fine || far ? 63 : double_bits;
  return arrow::timestamp(fine ? arrow::TimeUnit::NANO : arrow::TimeUnit::MICRO, "UTC");
}

/// Values may have widened a place to another kind, which then keeps its strings.
FieldPointer timed(const FieldPointer& field, const Place* place,
                   const JsonSchema::TimeNeeds& needs, Extent& extent) {
  if (place == nullptr || !place->has_times || has_json_marker(*field)) return field;
  const arrow::DataType& type = *field->type();
  if (place->kind == Kind::string && type.id() == arrow::Type::STRING) {
    const unsigned needed = place->time_index < needs.size() ? needs[place->time_index] : 0;
    return field->WithType(time_type(*place, needed, extent));
  }
  if (place->kind == Kind::map && type.id() == arrow::Type::MAP) {
    const FieldPointer item = static_cast<const arrow::MapType&>(type).item_field();
    return field->WithType(arrow::map(
        arrow::utf8(), timed(item, place->child(""), needs, extent.children[0].children[1])));
  }
  const auto wanted = place->kind == Kind::list ? arrow::Type::LIST : arrow::Type::STRUCT;
  if (type.id() != wanted) return field;
  arrow::FieldVector children;
  for (const FieldPointer& child : type.fields()) {
    children.push_back(
        timed(child, place->child(child->name()), needs, extent.children[children.size()]));
  }
  return field->WithType(with_children(type, children));
}

void copy(JsonScanner& scanner, const Place* place, Bytes& out);

void copy_members(JsonScanner& scanner, const Place& place, Bytes& out) {
  char separator = '{';
  for (bool more = !scanner.take('}'); more; more = scanner.take(',') || !scanner.take('}')) {
    const std::size_t before = out.size();
    const std::string name = scanner.read_string();
    scanner.expect(':', "a colon");
    out.push(separator);
    forms::append_json_string(name, out);
    out.push(':');
    const Place* member = place.child(name);
    const std::size_t start = out.size();
    copy(scanner, member, out);
    if (out.view().substr(start) == "null" && (member == nullptr || !member->nullable)) {
      out.truncate(before);
    } else {
      separator = ',';
    }
  }
  out.append(separator == '{' ? "{}" : "}");
}

void copy(JsonScanner& scanner, const Place* place, Bytes& out) {
  if (place != nullptr && place->kind == Kind::list && scanner.take('[')) {
    out.push('[');
    for (bool first = true; !scanner.take(']'); first = false) {
      if (!first && scanner.take(',')) out.push(',');
      copy(scanner, &place->children.front(), out);
    }
    out.push(']');
  } else if (place != nullptr && !place->children.empty() && scanner.take('{')) {
    copy_members(scanner, *place, out);
  } else {
    scanner.copy_value(out);
  }
}

}  // namespace

const Place* Place::child(std::string_view name) const {
  const auto index = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
  return index < children.size() ? &children[index] : nullptr;
}

JsonSchema::JsonSchema(std::string_view text, const json_schema::Documents& documents)
    : rules_(json_schema::read_rules(text, documents)) {
  Outliner outliner;
  root_ = outliner.outline({&rules_.front()});
  time_places_ = outliner.time_places();
}

std::optional<std::string> JsonSchema::breach(const json::Element& value,
                                              std::size_t text_size) const {
  return json_schema::breach(value, rules_.front(), text_size);
}

Shape JsonSchema::least_shape() const {
  return root_.kind == Kind::object ? shape_of(root_) : Shape{.kind = Kind::object};
}

void JsonSchema::note_times(const json::Element& value, TimeNeeds& needs) const {
  needs.resize(time_places_);
  note(value, &root_, needs);
}

FieldPointer JsonSchema::with_times(const FieldPointer& stored, const TimeNeeds& needs,
                                    Extent& extent) const {
  return timed(stored, root_.child(stored->name()), needs, extent);
}

void JsonSchema::copy_without_nulls(std::string_view text, Bytes& out) const {
  JsonScanner scanner(text);
  copy(scanner, &root_, out);
}

}  // namespace streammill

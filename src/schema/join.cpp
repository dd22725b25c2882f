#include "schema/join.h"

#include <arrow/extension_type.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <deque>
#include <unordered_map>
#include <utility>
#include <vector>

#include "schema/arrow_types.h"
#include "schema/branch.h"
#include "schema/markers.h"

namespace streammill {
namespace {

using arrow::Type;
using TypePointer = std::shared_ptr<arrow::DataType>;
using Versions = std::span<const FieldVersion>;

/// What a dictionary or an extension type stands for.
const arrow::DataType& plain_type(const FieldVersion& version) {
  const arrow::DataType& type = *version.field->type();
  if (const auto* coded = dynamic_cast<const arrow::DictionaryType*>(&type)) {
    return *coded->value_type();
  }
  const auto* extension = dynamic_cast<const arrow::ExtensionType*>(&type);
  if (extension == nullptr) return type;
  return extension->extension_name() == "arrow.uuid" ? *arrow::utf8() : *extension->storage_type();
}

template <class Test>
bool all_are(Versions versions, const Test& test) {
  return std::ranges::all_of(versions,
                             [&](const auto& each) { return test(plain_type(each).id()); });
}

bool all_are(Versions versions, Type::type wanted) {
  return all_are(versions, [wanted](Type::type id) { return id == wanted; });
}

Extent extent_of(Versions versions) {
  Extent extent;
  for (const FieldVersion& version : versions) extent.include(*version.extent);
  return extent;
}

TypePointer join_integers(Versions versions) {
  const bool all_unsigned =
      all_are(versions, [](auto id) { return arrow::is_unsigned_integer(id); });
  if (all_unsigned || all_are(versions, [](auto id) { return arrow::is_signed_integer(id); })) {
    return std::ranges::max(versions, {},
                            [](const auto& each) { return plain_type(each).bit_width(); })
        .field->type();
  }
  const Extent extent = extent_of(versions);
  if (extent.bits < 64) return arrow::int64();
  // Narrower integers have no extent, and may be negative.
  const bool unsigned_will_do = !extent.negative && all_are(versions, [](auto id) {
    return id == Type::INT64 || arrow::is_unsigned_integer(id);
  });
  return unsigned_will_do ? arrow::uint64() : arrow::decimal128(max_integer_digits, 0);
}

TypePointer join_decimals(Versions versions) {
  int whole_digits = 0;
  int scale = 0;
  for (const FieldVersion& version : versions) {
    const arrow::DataType& type = plain_type(version);
    if (const auto* decimal = dynamic_cast<const arrow::DecimalType*>(&type)) {
      whole_digits = std::max(whole_digits, decimal->precision() - decimal->scale());
      scale = std::max(scale, decimal->scale());
    } else {
      whole_digits = std::max(whole_digits, type.bit_width() == 64 ? 20 : 10);
    }
  }
  if (std::cmp_greater(whole_digits + scale, max_integer_digits)) return nullptr;
  return arrow::decimal128(whole_digits + scale, scale);
}

/// The finest unit, if every value can be counted in it.
template <class TimeType>
TypePointer join_times(Versions versions) {
  const auto unit = [](const FieldVersion& version) {
    return static_cast<int>(static_cast<const TimeType&>(plain_type(version)).unit());
  };
  const FieldVersion finest = std::ranges::max(versions, {}, unit);
  constexpr int bits_a_unit = 10;
  const bool fits = std::ranges::all_of(versions, [&](const FieldVersion& version) {
    return version.extent->bits + (bits_a_unit * (unit(finest) - unit(version))) < 64;
  });
  return fits ? finest.field->type() : nullptr;
}

TypePointer join_timestamps(Versions versions) {
  const auto is_local = [](const FieldVersion& version) {
    return static_cast<const arrow::TimestampType&>(plain_type(version)).timezone().empty();
  };
  if (std::ranges::any_of(versions, is_local) && !std::ranges::all_of(versions, is_local)) {
    return nullptr;
  }
  return join_times<arrow::TimestampType>(versions);
}

TypePointer join_structs(Versions versions) {
  std::unordered_map<std::string_view, std::size_t> places;
  std::vector<std::vector<FieldVersion>> members;
  for (const FieldVersion& version : versions) {
    std::size_t index = 0;
    for (const FieldPointer& child : version.field->type()->fields()) {
      const std::size_t place = places.try_emplace(child->name(), members.size()).first->second;
      if (place == members.size()) members.emplace_back();
      members[place].push_back({child, &version.extent->child(index++)});
    }
  }
  arrow::FieldVector fields;
  for (const auto& member : members) fields.push_back(join_fields(member));
  return arrow::struct_(fields);
}

TypePointer join_lists(Versions versions) {
  std::vector<FieldVersion> items;
  for (const FieldVersion& version : versions) {
    items.push_back({version.field->type()->field(0), &version.extent->child(0)});
  }
  return arrow::list(join_fields(items));
}

/// A struct among maps is how inferred JSON has a small dictionary.
TypePointer join_maps(Versions versions) {
  static const Extent none;
  std::vector<FieldVersion> keys;
  std::vector<FieldVersion> values;
  for (const auto& [field, extent] : versions) {
    if (const auto* map = dynamic_cast<const arrow::MapType*>(field->type().get())) {
      keys.push_back({map->key_field(), &extent->child(0).child(0)});
      values.push_back({map->item_field(), &extent->child(0).child(1)});
      continue;
    }
    keys.push_back({arrow::field("key", arrow::utf8()), &none});
    std::size_t index = 0;
    for (const FieldPointer& child : field->type()->fields()) {
      values.push_back({child, &extent->child(index++)});
    }
  }
  return arrow::map(join_fields(keys)->type(), join_fields(values)->WithName("value"));
}

/// Null unless each version that is no struct has a branch in those that are.
TypePointer join_unions(Versions versions) {
  const auto is_member = [versions](const std::string& name) {
    return std::ranges::any_of(versions, [&](const FieldVersion& version) {
      const auto* members = dynamic_cast<const arrow::StructType*>(version.field->type().get());
      return members != nullptr && members->GetFieldIndex(name) >= 0;
    });
  };
  std::vector<FieldVersion> unions(versions.begin(), versions.end());
  std::deque<Extent> extents;
  for (auto& [field, extent] : unions) {
    if (field->type()->id() == Type::STRUCT) continue;
    const std::vector<std::string> names = branches_for(*field->type());
    const auto branch = std::ranges::find_if(names, is_member);
    if (branch == names.end()) return nullptr;
    field = field->WithType(arrow::struct_({field->WithName(*branch)}));
    extent = &extents.emplace_back(Extent{.children = {*extent}});
  }
  return join_structs(unions);
}

/// Null if they share no type.
TypePointer join_types(Versions versions) {
  if (TypePointer members = join_unions(versions)) return members;
  if (all_are(versions, Type::LIST)) return join_lists(versions);
  if (all_are(versions, [](auto id) { return id == Type::MAP || id == Type::STRUCT; })) {
    return join_maps(versions);
  }
  if (all_are(versions, [](auto id) { return arrow::is_integer(id); })) {
    return join_integers(versions);
  }
  if (all_are(versions, [](auto id) { return arrow::is_numeric(id); })) {
    return extent_of(versions).bits <= double_bits ? arrow::float64() : nullptr;
  }
  if (all_are(versions, [](auto id) { return arrow::is_integer(id) || arrow::is_decimal(id); })) {
    return join_decimals(versions);
  }
  if (all_are(versions, Type::STRING)) return arrow::utf8();
  if (all_are(versions, [](auto id) {
        return id == Type::STRING || id == Type::BINARY || id == Type::FIXED_SIZE_BINARY;
      })) {
    return arrow::binary();
  }
  if (all_are(versions, Type::TIMESTAMP)) return join_timestamps(versions);
  if (all_are(versions, Type::DURATION)) return join_times<arrow::DurationType>(versions);
  if (all_are(versions, [](auto id) { return arrow::is_time(id); })) {
    return join_times<arrow::TimeType>(versions);
  }
  return nullptr;
}

}  // namespace

FieldPointer join_fields(std::span<const FieldVersion> versions) {
  const std::string& name = versions.front().field->name();
  std::vector<FieldVersion> typed(versions.begin(), versions.end());
  std::erase_if(typed, [](const auto& each) { return each.field->type()->id() == Type::NA; });
  if (typed.empty()) return versions.front().field;
  const FieldPointer& first = typed.front().field;
  const auto is_same = [&](const FieldVersion& version) {
    return has_json_marker(*version.field) == has_json_marker(*first) &&
           version.field->type()->Equals(first->type(), /*check_metadata=*/true);
  };
  if (std::ranges::all_of(typed, is_same)) return first->WithName(name);
  const auto is_json = [](const FieldVersion& version) { return has_json_marker(*version.field); };
  const TypePointer type = std::ranges::any_of(typed, is_json) ? nullptr : join_types(typed);
  return type ? arrow::field(name, type) : to_field(name, {.kind = Kind::json});
}

FieldPointer for_sql(const FieldPointer& field) {
  const arrow::DataType& type = *field->type();
  const bool fieldless = type.id() == Type::STRUCT && type.num_fields() == 0;
  if (fieldless || has_json_marker(*field) || type.id() == Type::DECIMAL256) {
    return arrow::field(field->name(), arrow::utf8());
  }
  if (type.num_fields() == 0) return field;
  arrow::FieldVector children;
  for (const FieldPointer& child : type.fields()) children.push_back(for_sql(child));
  return field->WithType(with_children(type, children));
}

TypePointer with_distinct_names(const TypePointer& type, NameRules rules) {
  if (type->num_fields() == 0) return type;
  std::vector<std::string> names;
  for (const FieldPointer& child : type->fields()) names.push_back(child->name());
  arrow::FieldVector children;
  for (const std::string& name : distinct_names(std::move(names), rules)) {
    const FieldPointer& child = type->fields()[children.size()];
    children.push_back(child->WithName(name)->WithType(with_distinct_names(child->type(), rules)));
  }
  return with_children(*type, children);
}

TypePointer with_children(const arrow::DataType& type, const arrow::FieldVector& children) {
  switch (type.id()) {
    case Type::MAP:
      return std::make_shared<arrow::MapType>(children.front());
    case Type::LIST:
      return arrow::list(children.front());
    case Type::LARGE_LIST:
      return arrow::large_list(children.front());
    default:
      return arrow::struct_(children);
  }
}

bool has_json_marker(const arrow::Field& field) { return has_marker(field, json_text_marker); }

}  // namespace streammill

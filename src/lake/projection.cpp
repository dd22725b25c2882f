#include "lake/projection.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/compute/cast.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/schema.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/wire.h"
#include "codec/builders.h"
#include "lake/json_text.h"
#include "lake/values.h"

namespace streammill::lake {
namespace {

using Json = nlohmann::json;
using Stored = parquet::arrow::SchemaField;
using FieldPointer = std::shared_ptr<arrow::Field>;

/// The member of a name mapping's list that has `name`. Both may be null.
const Json* mapping_for(const Json* list, const std::string& name) {
  if (!list || !list->is_array()) return nullptr;
  for (const Json& mapping : *list) {
    const auto names = mapping.find("names");
    if (names != mapping.end() && std::ranges::find(*names, Json(name)) != names->end()) {
      return &mapping;
    }
  }
  return nullptr;
}

const Json* member_of(const Json* mapping, const char* name) {
  return mapping && mapping->contains(name) ? &mapping->at(name) : nullptr;
}

int first_leaf(const Stored& stored) {
  if (stored.is_leaf()) return stored.column_index;
  if (stored.children.empty()) throw Malformed("it has a group of no columns");
  return first_leaf(stored.children.front());
}

bool is_bytes(arrow::Type::type type) {
  return arrow::is_binary_like(type) || type == arrow::Type::FIXED_SIZE_BINARY;
}

/// Whether the types differ only as promotions and other writers' habits make them.
bool converts(const arrow::DataType& stored, const arrow::DataType& wanted) {
  const arrow::Type::type from = stored.id();
  const arrow::Type::type to = wanted.id();
  return from == to || (arrow::is_integer(from) && arrow::is_integer(to)) ||
         (from == arrow::Type::FLOAT && to == arrow::Type::DOUBLE) ||
         (from == arrow::Type::TIME32 && to == arrow::Type::TIME64) ||
         (is_bytes(from) && is_bytes(to));
}

class Planner {
 public:
  explicit Planner(const Projection::Fallbacks& fallbacks) : fallbacks_(&fallbacks) {}

  [[nodiscard]] std::vector<Projection> by_id(const arrow::FieldVector& wanted,
                                              const std::vector<Stored>& stored,
                                              const Json* mappings) const {
    std::map<FieldId, std::size_t> indices;
    for (std::size_t i = 0; i < stored.size(); ++i) {
      FieldId id = id_of(*stored[i].field);
      const Json* mapped = member_of(mapping_for(mappings, stored[i].field->name()), "field-id");
      if (id < 0 && mapped && mapped->is_number_integer()) id = mapped->get<FieldId>();
      if (id >= 0) indices.try_emplace(id, i);
    }
    if (indices.empty() && fallbacks_->name_mapping.empty()) {
      throw Malformed(
          "its columns have no field ids, and the table has no schema.name-mapping.default to "
          "give them any");
    }
    std::vector<Projection> projections;
    for (const FieldPointer& field : wanted) {
      const auto index = indices.find(id_of(*field));
      if (index == indices.end()) {
        projections.push_back(absent(field));
        continue;
      }
      const Stored& match = stored[index->second];
      projections.push_back(
          present(field, match, member_of(mapping_for(mappings, match.field->name()), "fields")));
    }
    return projections;
  }

 private:
  [[nodiscard]] Projection absent(const FieldPointer& field) const {
    const auto constant = fallbacks_->constants.find(id_of(*field));
    if (constant != fallbacks_->constants.end()) {
      return {.field = field, .constant = constant->second};
    }
    if (field->metadata() && field->metadata()->Contains(initial_default_key)) {
      throw Malformed(
          fmt("it is older than the field {}, whose default value belongs to version 3 "
              "of Iceberg",
              in_quotes(field->name())));
    }
    if (!field->nullable()) {
      throw Malformed(fmt("it lacks the required field {}", in_quotes(field->name())));
    }
    return {.field = field};
  }

  [[nodiscard]] Projection present(const FieldPointer& field, const Stored& stored,
                                   const Json* mappings) const {
    const arrow::DataType& type = *field->type();
    const arrow::DataType& stored_type = *stored.field->type();
    const bool only_nulls = stored_type.id() == arrow::Type::NA;
    if (!only_nulls && !converts(stored_type, type)) {
      throw Malformed(fmt("its field {} is of type {}, which is no {}", in_quotes(field->name()),
                          printable(stored_type.ToString()), printable(type_name(*field))));
    }
    Projection result{.field = field};
    if (!only_nulls) result.children = parts(type, stored, mappings);
    for (const Projection& child : result.children) {
      result.leaves.insert(result.leaves.end(), child.leaves.begin(), child.leaves.end());
    }
    std::ranges::sort(result.leaves);
    for (Projection& child : result.children) {
      const auto comes_first = [&child](const Projection& other) {
        return !other.leaves.empty() && other.leaves < child.leaves;
      };
      child.source = static_cast<std::size_t>(std::ranges::count_if(result.children, comes_first));
    }
    // If a struct has lost all of its fields, any one still says where it is null.
    if (result.leaves.empty()) result.leaves.push_back(first_leaf(stored));
    return result;
  }

  /// Elements, keys and values are never replaced, so their places identify them.
  [[nodiscard]] std::vector<Projection> parts(const arrow::DataType& type, const Stored& stored,
                                              const Json* mappings) const {
    const auto part = [&](const FieldPointer& field, const Stored& match, const char* name) {
      return present(field, match, member_of(mapping_for(mappings, name), "fields"));
    };
    if (type.id() == arrow::Type::STRUCT) return by_id(type.fields(), stored.children, mappings);
    if (type.id() == arrow::Type::LIST) {
      return {part(type.field(0), stored.children.at(0), "element")};
    }
    if (type.id() != arrow::Type::MAP) return {};
    const std::vector<Stored>& pair = stored.children.at(0).children;
    Projection entries{.field = type.field(0),
                       .children = {part(nested_fields(type)[0], pair.at(0), "key"),
                                    part(nested_fields(type)[1], pair.at(1), "value")}};
    const std::vector<int>& value_leaves = entries.children[1].leaves;
    entries.children[1].source = 1;
    entries.leaves = entries.children[0].leaves;
    entries.leaves.insert(entries.leaves.end(), value_leaves.begin(), value_leaves.end());
    return {std::move(entries)};
  }

  const Projection::Fallbacks* fallbacks_;
};

ArrayData converted(const ArrayData& values, const arrow::Field& field) {
  if (values->type->Equals(*field.type())) return values;
  arrow::compute::CastOptions options = arrow::compute::CastOptions::Safe();
  // The table's times are in microseconds, whatever a file has.
  options.allow_time_truncate = true;
  const auto result = arrow::compute::Cast(*arrow::MakeArray(values), field.type(), options);
  if (!result.ok()) {
    throw Malformed(fmt("a value of its field {} is no {} ({})", in_quotes(field.name()),
                        type_name(field), printable(result.status().message())));
  }
  return (*result)->data();
}

}  // namespace

std::vector<Projection> Projection::of(const arrow::FieldVector& columns,
                                       const std::vector<Stored>& stored,
                                       const Fallbacks& fallbacks) {
  const Json mappings = parse_json(fallbacks.name_mapping);
  if (!fallbacks.name_mapping.empty() && !mappings.is_array()) {
    throw Malformed("the table's schema.name-mapping.default is not a JSON list");
  }
  return Planner(fallbacks).by_id(columns, stored, &mappings);
}

ArrayData Projection::apply(const ArrayData& read, std::int64_t length) const {
  if (constant) return repeated(constant, field->type(), length)->data();
  if (!read || read->type->id() == arrow::Type::NA) {
    return null_array(field->type(), static_cast<std::size_t>(length));
  }
  if (children.empty()) return converted(read, *field);
  ArrayData result = read->Copy();
  result->type = field->type();
  result->child_data.clear();
  for (const Projection& child : children) {
    const ArrayData part = child.leaves.empty() ? nullptr : read->child_data.at(child.source);
    result->child_data.push_back(child.apply(part, part ? part->length : read->offset + length));
  }
  return result;
}

}  // namespace streammill::lake

#include "codec/typed/joined_columns.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/type.h>

#include <algorithm>
#include <numeric>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "base/text.h"
#include "codec/json_schema/json_schema.h"
#include "codec/typed/conform.h"
#include "schema/arrow_types.h"
#include "schema/declared.h"

namespace streammill {
namespace {

/// One schema's values for a column, or those of plain JSON.
struct Supply {
  /// Null for plain JSON.
  const PayloadSchema* schema = nullptr;
  FieldPointer field;
  Extent extent;
  /// Avro and Protobuf: which of the codec's fields.
  std::size_t index = 0;
  /// JSON: how the values are kept until they become `field`.
  Shape shape;
  FieldPointer stored;
};

/// All the ways into one column.
struct Plan {
  std::string key;
  std::vector<Supply> supplies;
  /// The one value for the rows of a schema that lacks the field.
  std::map<const PayloadSchema*, ArrayData> defaults;
  FieldPointer target;

  [[nodiscard]] const Supply* supply_of(const PayloadSchema* schema) const {
    const auto found = std::ranges::find(supplies, schema, &Supply::schema);
    return found == supplies.end() ? nullptr : &*found;
  }
};

class Planner {
 public:
  explicit Planner(const DecodeOptions& options) : options_(&options) {}

  void add_declared(const DeclaredSchema& declared) {
    for (std::size_t i = 0; i < declared.fields.size(); ++i) {
      const FieldPointer& field = declared.fields[i];
      const Shape shape = as_stored(declared.shape.children[i]);
      Plan& plan = plan_for(field->name());
      plan.target = field;
      plan.supplies.push_back(
          {.field = field, .shape = shape, .stored = to_field(field->name(), shape)});
    }
  }

  void add_schema(const SchemaFindings& found) {
    const PayloadSchema& schema = *found.schema;
    if (schema.json) {
      Shape shape = schema.json->least_shape();
      widen_row(shape, found.shape);
      add_json(std::move(shape), &found);
      return;
    }
    const arrow::FieldVector& fields = schema.codec->fields();
    for (std::size_t i = 0; i < fields.size(); ++i) {
      add(fields[i]->name(),
          {.schema = &schema, .field = fields[i], .extent = found.extent.child(i), .index = i});
    }
  }

  /// `found` is null for plain JSON.
  void add_json(Shape row, const SchemaFindings* found) {
    settle(row, false);
    for (std::size_t i = 0; i < row.names.size(); ++i) {
      const FieldPointer stored = to_field(row.names[i], row.children[i]);
      Supply supply{.field = stored,
                    .extent = Extent::of(row.children[i]),
                    .shape = std::move(row.children[i]),
                    .stored = stored};
      if (found != nullptr) {
        supply.schema = found->schema.get();
        supply.field = supply.schema->json->with_times(stored, found->time_needs, supply.extent);
      }
      add(row.names[i], std::move(supply));
    }
  }

  std::vector<Plan> take() { return std::move(plans_); }

 private:
  void add(const std::string& key, Supply supply) {
    if (options_->wants_field(key)) plan_for(key).supplies.push_back(std::move(supply));
  }

  Plan& plan_for(const std::string& key) {
    const std::size_t place = places_.try_emplace(key, plans_.size()).first->second;
    if (place == max_columns) throw_too_many_columns();
    if (place == plans_.size()) plans_.push_back({.key = key});
    return plans_[place];
  }

  const DecodeOptions* options_;
  std::unordered_map<std::string, std::size_t> places_;
  std::vector<Plan> plans_;
};

/// If a field has gone, a new one may be that field renamed, and its default would be invented.
bool only_adds_to(const RecordCodec& earlier, const RecordCodec& later) {
  const arrow::Schema kept(later.fields());
  return std::ranges::all_of(earlier.fields(), [&](const FieldPointer& field) {
    return kept.GetFieldIndex(field->name()) >= 0;
  });
}

/// The latest version of the same record that has the field, and all those of `lacking`.
const Supply* later_version(const Plan& plan, const PayloadSchema& lacking) {
  const Supply* latest = nullptr;
  for (const Supply& supply : plan.supplies) {
    const PayloadSchema* schema = supply.schema;
    if (schema == nullptr || !schema->codec || schema->format != lacking.format ||
        schema->record_name != lacking.record_name || schema->rank < lacking.rank ||
        !only_adds_to(*lacking.codec, *schema->codec)) {
      continue;
    }
    if (latest == nullptr || std::tie(schema->rank, schema->label) >
                                 std::tie(latest->schema->rank, latest->schema->label)) {
      latest = &supply;
    }
  }
  return latest;
}

/// Returns the supply that each schema's default comes from.
std::map<const PayloadSchema*, const Supply*> find_defaults(
    Plan& plan, const std::vector<SchemaFindings>& schemas) {
  std::map<const PayloadSchema*, const Supply*> donors;
  for (const SchemaFindings& found : schemas) {
    const PayloadSchema* lacking = found.schema.get();
    const Supply* donor = plan.supply_of(lacking) ? nullptr : later_version(plan, *lacking);
    const ArrayData value = donor ? donor->schema->codec->default_of(donor->index) : nullptr;
    if (!value || value->IsNull(0)) continue;
    plan.defaults[lacking] = value;
    plan.supplies[static_cast<std::size_t>(donor - plan.supplies.data())].extent.include(
        Extent::of(*value));
    donors[lacking] = donor;
  }
  return donors;
}

FieldPointer join_supplies(const Plan& plan) {
  std::vector<FieldVersion> versions;
  versions.reserve(plan.supplies.size());
  for (const Supply& supply : plan.supplies) versions.push_back({supply.field, &supply.extent});
  return join_fields(versions);
}

/// Brings one chunk's values for a plan together in the order of its rows.
class Assembly {
 public:
  Assembly(const Plan& plan, Chunk& chunk) : plan_(&plan), chunk_(&chunk) {}

  ArrayData finish() {
    const Supply* plain = plan_->supply_of(nullptr);
    if (plain != nullptr && chunk_->has_plain_rows) {
      pieces_.push_back({.values = from_json(*plain, *chunk_->payload, chunk_->rows())});
    }
    for (Part& part : chunk_->parts) add(part);
    if (pieces_.empty()) return nullptr;
    const Piece& first = pieces_.front();
    if (pieces_.size() == 1 && !first.is_default && (!first.part || first.part->in_place())) {
      return first.values;
    }
    std::vector<std::int64_t> places(chunk_->rows(), -1);
    std::vector<ArrayData> arrays;
    std::int64_t start = 0;
    for (const auto& [values, part, is_default] : pieces_) {
      // Plain JSON comes first, and is null in every row that is not its own.
      if (part == nullptr) std::iota(places.begin(), places.end(), 0);
      for (std::size_t i = 0; part != nullptr && i < part->rows().size(); ++i) {
        places[part->rows()[i]] =
            start + static_cast<std::int64_t>(is_default ? 0 : part->place_of(i));
      }
      start += values->length;
      arrays.push_back(values);
    }
    return gather(arrays, places);
  }

 private:
  struct Piece {
    ArrayData values;
    const Part* part = nullptr;
    bool is_default = false;
  };

  void add(Part& part) {
    const PayloadSchema* schema = part.schema().get();
    if (const auto value = plan_->defaults.find(schema); value != plan_->defaults.end()) {
      pieces_.push_back({.values = value->second, .part = &part, .is_default = true});
    } else if (const Supply* supply = plan_->supply_of(schema)) {
      pieces_.push_back({.values = part.fields ? from_json(*supply, *part.fields, part.length())
                                               : to_target(part.columns[supply->index], *supply),
                         .part = &part});
    }
  }

  ArrayData from_json(const Supply& supply, json::Fields& fields, std::size_t length) {
    const ArrayData stored = fields.finish(plan_->key, length, supply.shape, supply.stored->type());
    return to_target(conform(stored, *supply.stored, *supply.field, chunk_->budget), supply);
  }

  ArrayData to_target(const ArrayData& values, const Supply& supply) {
    return conform(values, *supply.field, *plan_->target, chunk_->budget);
  }

  const Plan* plan_;
  Chunk* chunk_;
  std::vector<Piece> pieces_;
};

/// A given schema has its columns even if no message does, and has them first.
std::vector<SchemaFindings> schemas_of(const Findings& findings, const DecodeOptions& options) {
  std::vector<SchemaFindings> schemas;
  if (options.schema) schemas.push_back({.schema = options.schema});
  include_schemas(schemas, findings.schemas);
  return schemas;
}

}  // namespace

JoinedColumns::JoinedColumns(const Findings& findings, const DecodeOptions& options) {
  const std::vector<SchemaFindings> schemas = schemas_of(findings, options);
  Planner planner(options);
  if (options.declared) planner.add_declared(*options.declared);
  for (const SchemaFindings& found : schemas) {
    planner.add_schema(found);
    defaults.emplace(found.schema.get(), "");
  }
  if (!options.declared) planner.add_json(findings.payload, nullptr);
  std::vector<Plan> plans = planner.take();

  const bool is_sql = options.query.has_value();
  std::vector<std::string> keys(plans.size());
  std::ranges::transform(plans, keys.begin(), &Plan::key);
  const Budget scratch = Bytes::unlimited().budget();
  for (const std::string& name :
       distinct_names(std::move(keys), {.avoid_metadata = true, .ignore_case = is_sql})) {
    Plan& plan = plans[columns.size()];
    const auto donors = find_defaults(plan, schemas);
    joined.push_back(plan.target ? plan.target : join_supplies(plan));
    if (!plan.target) plan.target = is_sql ? for_sql(joined.back()) : joined.back();
    for (auto& [schema, value] : plan.defaults) {
      value = conform(value, *donors.at(schema)->field, *plan.target, scratch);
      defaults[schema] += fmt("{}={};", name, arrow::MakeArray(value)->ToString());
    }
    const DataType type = with_distinct_names(plan.target->type(), {.ignore_case = is_sql});
    const FieldPointer field = plan.target->WithName(name)->WithType(type);
    columns.push_back(
        {field, [shared = std::make_shared<Plan>(std::move(plan)), type](Chunk& chunk) {
           const ArrayData values = Assembly(*shared, chunk).finish();
           return values ? renamed(values, type) : nullptr;
         }});
  }
}

}  // namespace streammill

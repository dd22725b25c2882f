#include "watch/growth.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "base/text.h"
#include "codec/builders.h"
#include "lake/fit.h"
#include "lake/fitting/new_field.h"
#include "lake/fitting/plain.h"
#include "schema/arrow_types.h"
#include "schema/markers.h"
#include "watch/settings.h"

namespace streammill::watch {
namespace {

using namespace lake::fitting;
using arrow::Type;
using ValueKind = record::Value::Kind;

/// At every depth together. A topic whose keys are data must not add columns for ever.
constexpr std::size_t most_fields = 2000;
constexpr int most_levels = 24;

/// Marks an integer field that has held a value which no double is.
constexpr std::string_view wide_marker = "streammill.wide";

FieldPointer untyped(const std::string& name) {
  return marked(arrow::field(name, arrow::utf8()), untyped_marker);
}

/// `type`, under the names that `field` has.
FieldPointer in_place_of(const arrow::Field& field, const FieldPointer& type) {
  const FieldPointer named = type->WithName(field.name());
  const std::string source(source_name(field));
  return source == field.name() ? named : with_source_name(named, source);
}

std::size_t count_of(const arrow::FieldVector& fields) {
  std::size_t count = fields.size();
  for (const FieldPointer& field : fields) count += count_of(lake::nested_fields(*field->type()));
  return count;
}

ValueKind kind_of(const Cell& cell) { return cell.is_number() ? ValueKind::real : cell.value.kind; }

/// The kind of value that could change a typed field. Null if none could.
ValueKind kind_that_grows(const arrow::Field& field) {
  const Type::type id = field.type()->id();
  if (arrow::is_integer(id)) return ValueKind::real;
  if (id == Type::LIST) return ValueKind::list;
  return id == Type::STRUCT || id == Type::MAP ? ValueKind::object : ValueKind::null;
}

/// Numbers win a tie, since text among them usually stands for "unknown".
ValueKind commonest_kind(const Column& json) {
  std::map<ValueKind, std::int64_t> counts{{ValueKind::real, 0}};
  const CellReader cells(json);
  for (std::int64_t row = 0; row < json.values->length(); ++row) {
    if (const Cell cell = cells.at(row); !cell.is_null()) ++counts[kind_of(cell)];
  }
  const auto rank = [](const auto& each) {
    return std::pair(each.second, each.first == ValueKind::real);
  };
  const auto [kind, count] = *std::ranges::max_element(counts, {}, rank);
  return count > 0 ? kind : ValueKind::null;
}

/// The values of one kind in a column of JSON text, in a type of their own.
std::optional<Column> values_of_kind(const Column& json, ValueKind kind) {
  if (kind == ValueKind::null) return std::nullopt;
  NewField found{.name = "value"};
  const CellReader cells(json);
  for (std::int64_t row = 0; row < json.values->length(); ++row) {
    if (const Cell cell = cells.at(row); kind_of(cell) == kind) found.meet(cell);
  }
  FieldPointer field = found.field();
  if (!field) return std::nullopt;
  // Fractions beside integers that no double is.
  if (has_json_marker(*field)) field = arrow::field(found.name, arrow::float64());
  const auto rows = arrow::RecordBatch::Make(arrow::schema({json.field->WithName(found.name)}),
                                             json.values->length(), {json.values});
  return Column{field, lake::fit(*rows, arrow::schema({field})).rows->column(0)};
}

FieldPointer widened(const FieldPointer& field, const Column& data) {
  const arrow::DataType& type = *field->type();
  const arrow::DataType& met = *data.field->type();
  if (type.id() == Type::FLOAT && met.id() == Type::DOUBLE)
    return field->WithType(arrow::float64());
  const auto* decimal = dynamic_cast<const arrow::DecimalType*>(&met);
  if (const auto* own = dynamic_cast<const arrow::DecimalType*>(&type)) {
    const int digits = std::min(decimal ? decimal->precision() : 0, int{max_integer_digits});
    const bool grows = digits > own->precision() && decimal->scale() == own->scale();
    return grows ? field->WithType(arrow::decimal128(digits, own->scale())) : field;
  }
  if (!arrow::is_integer(type.id())) return field;
  if (arrow::is_floating(met.id())) {
    return has_marker(*field, wide_marker) ? field : field->WithType(arrow::float64());
  }
  if (met.id() == Type::UINT64 || (decimal != nullptr && decimal->scale() == 0)) {
    return field->WithType(arrow::decimal128(max_integer_digits, 0));
  }
  if (met.id() != Type::INT64 && met.id() != Type::UINT32) return field;
  const FieldPointer wide = type.id() == Type::INT64 ? field : field->WithType(arrow::int64());
  const bool is_news =
      !has_marker(*field, wide_marker) && Extent::of(*data.values->data()).bits > double_bits;
  return is_news ? marked(wide, wide_marker) : wide;
}

/// An untyped field as the first values make it, with nothing typed within it yet.
FieldPointer first_type(const FieldPointer& field, const Column& data, int depth) {
  const arrow::DataType& type = *data.field->type();
  const auto of = [&](const DataType& own) { return in_place_of(*field, arrow::field("", own)); };
  if (arrow::is_nested(type.id()) && depth >= most_levels) {
    return in_place_of(*field, to_field("", {.kind = Kind::json}));
  }
  // SQL has no struct without members.
  if (type.id() == Type::STRUCT) return type.num_fields() == 0 ? field : of(arrow::struct_({}));
  if (is_list(type)) return of(arrow::list(untyped("element")));
  if (const auto* map = dynamic_cast<const arrow::MapType*>(&type)) {
    const Column keys = member_of(items_of(data), 0);
    const FieldPointer key = NewField{.name = "key", .columns = {keys}}.field();
    return of(arrow::map(key ? key->type() : map->key_type(), untyped("value")));
  }
  if (has_marker(*data.field, uuid_text_marker)) return of(arrow::utf8());
  const FieldPointer scalar = NewField{.name = "value", .columns = {data}}.field();
  return scalar ? in_place_of(*field, scalar) : field;
}

class Growth {
 public:
  explicit Growth(const arrow::FieldVector& fields) : fields_(count_of(fields)) {}

  arrow::FieldVector members(const arrow::FieldVector& known, const Column& structs, int depth) {
    const Members places(known);
    arrow::FieldVector fields = known;
    std::vector<Column> added;
    for (int i = 0; i < structs.values->num_fields(); ++i) {
      if (depth == 0 && is_metadata_column(structs.field->type()->field(i)->name())) continue;
      Column member = member_of(structs, i);
      if (const auto place = places.find(*member.field)) {
        fields[*place] = field(fields[*place], member, depth + 1);
      } else if (fields_ < most_fields) {
        ++fields_;
        added.push_back(std::move(member));
      }
    }
    if (added.empty()) return fields;
    const std::vector<std::string> names = names_for(added, known, depth);
    for (std::size_t i = 0; i < added.size(); ++i) {
      const std::string& source = added[i].field->name();
      const FieldPointer blank = untyped(names[i]);
      fields.push_back(
          field(source == names[i] ? blank : with_source_name(blank, source), added[i], depth + 1));
    }
    return fields;
  }

 private:
  /// Names that SQL can tell from each other, from those `known`, and from the window's own.
  static std::vector<std::string> names_for(const std::vector<Column>& added,
                                            const arrow::FieldVector& known, int depth) {
    std::vector<std::string> names{""};
    if (depth == 0) {
      names.emplace_back(received_at_column);
      names.emplace_back(sample_weight_column);
    }
    for (const FieldPointer& field : known) names.push_back(field->name());
    const auto taken = std::ssize(names);
    for (const Column& column : added) names.push_back(column.field->name());
    names = distinct_names(std::move(names), {.avoid_metadata = depth == 0, .ignore_case = true});
    return {names.begin() + taken, names.end()};
  }

  FieldPointer field(const FieldPointer& known, const Column& data, int depth) {
    const bool is_new = has_marker(*known, untyped_marker);
    // Without a value, only a schema can have given a type other than these.
    const Type::type met = data.field->type()->id();
    const bool is_declared = is_new && met != Type::NA && met != Type::STRING;
    if (!is_declared && data.values->null_count() == data.values->length()) return known;
    if (has_json_marker(*data.field)) {
      const auto typed =
          values_of_kind(data, is_new ? commonest_kind(data) : kind_that_grows(*known));
      return typed ? field(known, *typed, depth) : known;
    }
    if (!is_new) return within(known, data, depth);
    const FieldPointer typed = within(first_type(known, data, depth), data, depth);
    const bool is_empty = typed->type()->id() == Type::STRUCT && typed->type()->num_fields() == 0;
    return is_empty ? known : typed;
  }

  FieldPointer within(const FieldPointer& known, const Column& data, int depth) {
    const Type::type id = known->type()->id();
    const arrow::DataType& met = *data.field->type();
    if (!arrow::is_nested(id)) return widened(known, data);
    arrow::FieldVector parts = lake::nested_fields(*known->type());
    const auto meet = [&](const Column& part) {
      parts.back() = field(parts.back(), part, depth + 1);
    };
    if (id == Type::STRUCT && met.id() == Type::STRUCT) {
      parts = members(parts, data, depth);
    } else if (id == Type::LIST && is_list(met)) {
      meet(items_of(data));
    } else if (id == Type::MAP && met.id() == Type::MAP) {
      meet(member_of(items_of(data), 1));
    } else if (id == Type::MAP && met.id() == Type::STRUCT) {
      for (int i = 0; i < met.num_fields(); ++i) meet(member_of(data, i));
    }
    return with_parts(known, parts);
  }

  std::size_t fields_;
};

}  // namespace

arrow::FieldVector grown(const arrow::FieldVector& fields, const arrow::RecordBatch& rows) {
  return Growth(fields).members(fields, plain_rows(rows), 0);
}

}  // namespace streammill::watch

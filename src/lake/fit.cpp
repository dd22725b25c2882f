#include "lake/fit.h"

#include <arrow/array/array_base.h>
#include <arrow/compute/cast.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "lake/fitting/builder.h"
#include "lake/fitting/plain.h"

namespace streammill::lake {
namespace {

using namespace fitting;
using arrow::Type;
using Misfits = std::vector<Misfit>;

bool is_text(Type::type id) { return arrow::is_string(id) || id == Type::STRING_VIEW; }

/// Whether Arrow's checked cast either fails or gives what ColumnBuilder would.
bool casts_alike(const arrow::Field& source, const arrow::Field& target) {
  const arrow::DataType& from = *source.type();
  const arrow::DataType& to = *target.type();
  if (has_json_marker(source) != has_json_marker(target)) return false;
  if (from.Equals(to)) return true;
  switch (to.id()) {
    case Type::INT32:
    case Type::INT64:
      return arrow::is_integer(from.id());
    case Type::DOUBLE:
      return arrow::is_integer(from.id()) || from.id() == Type::FLOAT;
    case Type::DECIMAL128:
      return arrow::is_integer(from.id()) ||
             (from.id() == Type::DECIMAL128 &&
              static_cast<const arrow::DecimalType&>(from).scale() ==
                  static_cast<const arrow::DecimalType&>(to).scale());
    case Type::STRING:
      return is_text(from.id());
    case Type::BINARY:
      return from.id() == Type::LARGE_BINARY || from.id() == Type::BINARY_VIEW;
    case Type::TIMESTAMP:
      return from.id() == Type::TIMESTAMP &&
             (static_cast<const arrow::TimestampType&>(from).timezone().empty() ||
              !static_cast<const arrow::TimestampType&>(to).timezone().empty());
    default:
      return false;
  }
}

ArrayData nulls_of(const DataType& type, std::int64_t length) {
  const ArrayData nulls = null_array(type, static_cast<std::size_t>(length));
  if (type->id() != Type::STRUCT) return nulls;
  for (std::size_t i = 0; i < nulls->child_data.size(); ++i) {
    const arrow::Field& member = *type->fields()[i];
    nulls->child_data[i] = as_member(nulls_of(member.type(), length), member);
  }
  return nulls;
}

/// Takes whole arrays wherever it can, and leaves the others to ColumnBuilder.
class Fitter {
 public:
  explicit Fitter(FitOptions options) : options_(options) {}

  /// An array for each of `fields`. `path` is null for a row.
  std::vector<ArrayData> members(const Column& structs, const arrow::FieldVector& fields,
                                 const Path* path, Misfits& misfits) const {
    const Members places(fields);
    std::vector<ArrayData> arrays(fields.size());
    for (int i = 0; i < structs.values->num_fields(); ++i) {
      const Column member = member_of(structs, i);
      const Path inner{.parent = path, .name = member.field->name()};
      if (const auto place = places.find(*member.field); place && !arrays[*place]) {
        arrays[*place] = column(member, fields[*place], inner, misfits);
      } else {
        report_homeless(member, inner, misfits);
      }
    }
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (!arrays[i]) arrays[i] = nulls_of(fields[i]->type(), structs.values->length());
    }
    return arrays;
  }

 private:
  ArrayData column(const Column& from, const FieldPointer& to, const Path& path,
                   Misfits& misfits) const {
    if (ArrayData whole = at_once(from, *to, path, misfits)) return whole;
    const CellReader cells(from);
    ColumnBuilder builder(to, options_);
    for (std::int64_t row = 0; row < from.values->length(); ++row) {
      builder.put(cells.at(row), path, misfits);
    }
    return builder.finish();
  }

  /// This and the next two give null, and report nothing, where values must go one by one.
  ArrayData at_once(const Column& from, const arrow::Field& to, const Path& path,
                    Misfits& misfits) const {
    const arrow::DataType& source = *from.field->type();
    const Type::type target = to.type()->id();
    if (from.values->null_count() == from.values->length()) {
      return nulls_of(to.type(), from.values->length());
    }
    if (target == Type::STRUCT) {
      return source.id() == target ? structs(from, to.type(), path, misfits) : nullptr;
    }
    if (target == Type::LIST) return is_list(source) ? lists(from, to.type(), path) : nullptr;
    if (target == Type::MAP) return source.id() == target ? lists(from, to.type(), path) : nullptr;
    if (!casts_alike(*from.field, to)) return nullptr;
    if (source.Equals(to.type())) return from.values->data();
    const auto cast = arrow::compute::Cast(*from.values, to.type());
    return cast.ok() ? (*cast)->data() : nullptr;
  }

  ArrayData structs(const Column& from, const DataType& to, const Path& path,
                    Misfits& misfits) const {
    const std::size_t earlier = misfits.size();
    std::vector<ArrayData> arrays = members(from, to->fields(), &path, misfits);
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      const arrow::Field& field = *to->fields()[i];
      if (!field.nullable() && arrays[i]->GetNullCount() > from.values->null_count()) {
        misfits.resize(earlier);
        return nullptr;
      }
      arrays[i] = as_member(arrays[i], field);
    }
    return arrow::ArrayData::Make(to, from.values->length(), {validity_of(*from.values)},
                                  std::move(arrays), from.values->null_count());
  }

  [[nodiscard]] ArrayData lists(const Column& from, const DataType& to, const Path& path) const {
    const Column items = items_of(from);
    const bool is_map = to->id() == Type::MAP;
    std::vector<ArrayData> parts;
    for (const FieldPointer& field : nested_fields(*to)) {
      Misfits misfits;
      const Column part = is_map ? member_of(items, static_cast<int>(parts.size())) : items;
      parts.push_back(column(part, field, path, misfits));
      if (!misfits.empty() || (!field->nullable() && parts.back()->GetNullCount() > 0)) {
        return nullptr;
      }
    }
    const std::int64_t count = items.values->length();
    if (is_map) parts = {arrow::ArrayData::Make(to->field(0)->type(), count, {nullptr}, parts, 0)};
    return arrow::ArrayData::Make(to, from.values->length(),
                                  {validity_of(*from.values), item_offsets(*from.values, count)},
                                  std::move(parts), from.values->null_count());
  }

  static void report_homeless(const Column& column, const Path& path, Misfits& misfits) {
    if (column.values->null_count() == column.values->length()) return;
    const CellReader cells(column);
    for (std::int64_t row = 0; row < column.values->length(); ++row) {
      const Cell cell = cells.at(row);
      if (!cell.is_null()) misfits.push_back(misfit_of(cell, row, path, nullptr));
    }
  }

  FitOptions options_;
};

void report_missing(const arrow::ArrayData& values, const arrow::Field& column, Misfits& misfits) {
  if (column.nullable() || values.GetNullCount() == 0) return;
  const std::string name(source_name(column));
  const std::string reason = fmt("{} has no value, but its column is required", in_quotes(name));
  for (std::int64_t row = 0; row < values.length; ++row) {
    if (!values.IsNull(row)) continue;
    misfits.push_back({.kind = Misfit::Kind::missing, .row = row, .path = name, .reason = reason});
  }
}

}  // namespace

Fitted fit(const arrow::RecordBatch& rows, const std::shared_ptr<arrow::Schema>& columns,
           FitOptions options) {
  Misfits misfits;
  std::vector<ArrayData> arrays =
      Fitter(options).members(plain_rows(rows), columns->fields(), nullptr, misfits);
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    report_missing(*arrays[i], *columns->fields()[i], misfits);
  }
  std::ranges::stable_sort(misfits, {}, &Misfit::row);
  return {.rows = arrow::RecordBatch::Make(columns, rows.num_rows(), std::move(arrays)),
          .misfits = std::move(misfits)};
}

}  // namespace streammill::lake

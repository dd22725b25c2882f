#include "lake/query/skipping.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "codec/record/exact.h"
#include "lake/fitting/scalars.h"
#include "lake/transform.h"
#include "lake/values.h"

namespace streammill::lake {
namespace {

using arrow::Type;
using sql::Constant;
using Kind = sql::Condition::Kind;

/// From a lower to an upper bound, of which either may be unknown.
struct Range {
  std::optional<std::string> lower;
  std::optional<std::string> upper;
};

/// Null unless SQL's names, which ignore letter case, lead to just one field.
FieldPointer field_at(const arrow::FieldVector& fields, std::span<const std::string> path) {
  const auto is_named = [&](const FieldPointer& field) {
    return lower_case(field->name()) == path[0];
  };
  if (std::ranges::count_if(fields, is_named) != 1) return nullptr;
  FieldPointer field = *std::ranges::find_if(fields, is_named);
  if (path.size() == 1) return field;
  if (field->type()->id() != Type::STRUCT) return nullptr;
  return field_at(field->type()->fields(), path.subspan(1));
}

/// SQL may round the constant, or compare in either width, so its neighbours count too.
template <class Float>
std::optional<Range> near(const std::string& text) {
  double number = 0;
  const char* end = std::to_address(text.end());
  const auto [stop, failure] = std::from_chars(text.data(), end, number);
  if (stop != end || failure != std::errc{} || !(std::abs(number) < 1e38)) return std::nullopt;
  const double slack = (std::abs(number) * 1e-6) + 1e-37;
  return Range{number_value(static_cast<Float>(number - slack)),
               number_value(static_cast<Float>(number + slack))};
}

/// Whether SQL reads the constant as a value of that type, and leaves the column's order as it is.
bool is_comparable(const Constant& constant, Type::type type) {
  switch (constant.kind) {
    case Constant::Kind::text:
      // SQL cuts a time off a date, and has its own escapes for bytes.
      return type == Type::DATE32 ? constant.text.size() == 10
                                  : type != Type::BINARY && type != Type::FIXED_SIZE_BINARY;
    case Constant::Kind::exact:
      return arrow::is_numeric(type) || type == Type::DECIMAL128;
    case Constant::Kind::real:
      return arrow::is_floating(type);
    case Constant::Kind::boolean:
      return type == Type::BOOL;
    default:
      return constant.microseconds && (type == Type::DATE32 || type == Type::TIMESTAMP);
  }
}

/// What the constant may be as a value of the field. Nothing if that is not sure.
std::optional<Range> range_of(const Constant& constant, const arrow::Field& field) {
  using Value = record::Value;
  const Type::type type = field.type()->id();
  if (arrow::is_nested(type) || has_json_marker(field) || !is_comparable(constant, type)) {
    return std::nullopt;
  }
  if (type == Type::FLOAT) return near<float>(constant.text);
  if (type == Type::DOUBLE) return near<double>(constant.text);
  const Value value = constant.microseconds
                          ? Value{.kind = Value::Kind::timestamp,
                                  .number = record::Int128{*constant.microseconds} * 1000}
                          : Value{.kind = Value::Kind::text, .text = constant.text};
  Bytes stored = Bytes::unlimited();
  if (!fitting::append_scalar({value, nullptr}, field, {.parses_text = true}, stored)) {
    return std::nullopt;
  }
  const std::string bytes = type == Type::DECIMAL128
                                ? decimal_value(stored.as<record::Int128>().front())
                                : std::string(stored.view());
  return Range{bytes, bytes};
}

/// Whether some value of `values` may compare so with some value of `constant`.
bool may_compare(Kind kind, const Range& values, const Range& constant,
                 const arrow::DataType& type) {
  const auto order = [&](const std::optional<std::string>& bound, const std::string& value) {
    return bound ? compare_values(*bound, value, type) : std::partial_ordering::unordered;
  };
  const std::partial_ordering least = order(values.lower, *constant.upper);
  const std::partial_ordering greatest = order(values.upper, *constant.lower);
  switch (kind) {
    case Kind::equal:
      return !std::is_gt(least) && !std::is_lt(greatest);
    case Kind::not_equal:
      return !std::is_gteq(least) || !std::is_lteq(greatest);
    case Kind::less:
      return !std::is_gteq(least);
    case Kind::at_most:
      return !std::is_gt(least);
    case Kind::greater:
      return !std::is_lteq(greatest);
    default:
      return !std::is_lt(greatest);
  }
}

/// One test of one field.
class Test {
 public:
  Test(Kind kind, FieldPointer field, bool is_column, Range constant,
       const std::vector<PartitionSpec>& specs)
      : kind_(kind),
        field_(std::move(field)),
        id_(id_of(*field_)),
        is_column_(is_column),
        constant_(std::move(constant)) {
    for (const PartitionSpec& spec : specs) {
      for (std::size_t place = 0; place < spec.fields.size(); ++place) {
        const auto transform = Transform::parse(spec.fields[place].transform);
        if (spec.fields[place].source == id_ && transform &&
            transform->kind != Transform::Kind::none && transform->takes(*field_->type())) {
          splits_.push_back({.spec_id = spec.id, .place = place, .transform = *transform});
        }
      }
    }
  }

  bool operator()(const DataFile& file) const {
    const Partition& partition = file.partition;
    for (const Split& split : splits_) {
      if (split.spec_id != partition.spec_id || split.place >= partition.values.size()) continue;
      if (!may_be_in(partition.values[split.place], split.transform)) return false;
    }
    const auto stats = file.stats.find(id_);
    return stats == file.stats.end() || may_be_in(stats->second, file.rows);
  }

 private:
  struct Split {
    int spec_id = 0;
    std::size_t place = 0;
    Transform transform;
  };

  [[nodiscard]] bool may_be_in(const ColumnStats& stats, std::int64_t rows) const {
    // Writers differ on whether a member of a null struct counts as a null.
    if (kind_ == Kind::is_null) return !is_column_ || stats.nulls != 0;
    if (stats.nulls == rows) return false;
    if (kind_ == Kind::is_not_null) return true;
    Range values{stats.lower, stats.upper};
    // Bounds leave out NaN, which SQL puts above every number.
    if (arrow::is_floating(field_->type()->id()) && stats.nans != 0 && kind_ != Kind::equal) {
      values.upper.reset();
    }
    return may_compare(kind_, values, constant_, *field_->type());
  }

  [[nodiscard]] bool may_be_in(const std::optional<std::string>& value,
                               const Transform& transform) const {
    if (kind_ == Kind::is_null || !value) return kind_ == Kind::is_null && !value;
    if (kind_ == Kind::is_not_null) return true;
    const arrow::DataType& type = *field_->type();
    if (transform.kind == Transform::Kind::identity) {
      return may_compare(kind_, {value, value}, constant_, type);
    }
    const bool is_period = !transform.keeps_type() && transform.kind != Transform::Kind::bucket;
    // A truncated integer can wrap around.
    const bool keeps_order = is_period || (transform.keeps_type() && type.id() == Type::STRING);
    if (kind_ == Kind::not_equal || (kind_ != Kind::equal && !keeps_order)) return true;
    const std::optional<std::string> wanted = transform.apply(constant_.lower, type);
    // Old writers put the periods before 1970 one too late.
    if (is_period && as_integer(*wanted) <= 0) return true;
    Kind loose = kind_;
    if (kind_ == Kind::less) loose = Kind::at_most;
    if (kind_ == Kind::greater) loose = Kind::at_least;
    return may_compare(loose, {value, value}, {wanted, wanted},
                       transform.keeps_type() ? type : *arrow::int32());
  }

  Kind kind_;
  FieldPointer field_;
  FieldId id_;
  bool is_column_;
  Range constant_;
  std::vector<Split> splits_;
};

bool keep_all(const DataFile& /*file*/) { return true; }

FileFilter test_of(const sql::Condition& condition, const Schema& schema,
                   const std::vector<PartitionSpec>& specs) {
  const FieldPointer field = field_at(schema.columns->fields(), condition.path);
  if (!field || arrow::is_nested(field->type()->id())) return keep_all;
  const bool is_about_null = condition.kind == Kind::is_null || condition.kind == Kind::is_not_null;
  const auto constant = is_about_null ? Range() : range_of(condition.constant, *field);
  if (!constant) return keep_all;
  // A column of such a name would take the place of SQL's own.
  for (const std::string name : {"current_date", "current_timestamp"}) {
    if (condition.constant.microseconds && field_at(schema.columns->fields(), {&name, 1})) {
      return keep_all;
    }
  }
  return Test(condition.kind, field, condition.path.size() == 1, *constant, specs);
}

}  // namespace

FileFilter file_filter(const sql::Condition& condition, const Schema& schema,
                       const std::vector<PartitionSpec>& specs) {
  if (!condition.path.empty()) return test_of(condition, schema, specs);
  std::vector<FileFilter> parts;
  parts.reserve(condition.parts.size());
  for (const sql::Condition& part : condition.parts) {
    parts.push_back(file_filter(part, schema, specs));
  }
  return [needs_all = condition.kind == Kind::all, parts = std::move(parts)](const DataFile& file) {
    const auto keeps = [&file](const FileFilter& part) { return part(file); };
    return needs_all ? std::ranges::all_of(parts, keeps) : std::ranges::any_of(parts, keeps);
  };
}

}  // namespace streammill::lake

#include "schema/arrow_types.h"

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "schema/names.h"

namespace streammill {
namespace {

// Arrow's C interface and its IPC format stop at 64.
constexpr int max_arrow_levels = 60;

void sort_fields(Shape& object) {
  std::vector<std::size_t> order(object.names.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](std::size_t i) -> const std::string& { return object.names[i]; });
  Shape sorted{.kind = Kind::object};
  for (const std::size_t i : order) {
    sorted.names.push_back(std::move(object.names[i]));
    sorted.children.push_back(std::move(object.children[i]));
  }
  object = std::move(sorted);
}

/// Returns how many fields the shape has.
std::size_t settle_value(Shape& shape, int levels_left, bool in_map, bool for_sql) {
  levels_left -= shape.kind == Kind::map ? 2 : 1;
  if (levels_left < 0 && !shape.children.empty()) shape = {.kind = Kind::json};
  const bool fieldless = shape.kind == Kind::object && shape.names.empty();
  if (for_sql && (fieldless || shape.kind == Kind::json)) shape = {.kind = Kind::string};
  // Under a map, the order first seen would depend on when the object became one.
  if (in_map && shape.kind == Kind::object) sort_fields(shape);
  std::size_t fields = 1;
  for (Shape& child : shape.children) {
    fields += settle_value(child, levels_left, in_map || shape.kind == Kind::map, for_sql);
  }
  return fields;
}

std::shared_ptr<arrow::DataType> integer_type(const IntegerRange& range) {
  if (!range.beyond_int64) return arrow::int64();
  if (!range.negative && !range.beyond_uint64) return arrow::uint64();
  return arrow::decimal128(arrow::Decimal128Type::kMaxPrecision, 0);
}

std::shared_ptr<arrow::DataType> to_type(const Shape& shape, NameRules rules) {
  switch (shape.kind) {
    case Kind::null:
      return arrow::null();
    case Kind::boolean:
      return arrow::boolean();
    case Kind::integer:
      return integer_type(shape.integers);
    case Kind::floating:
      return arrow::float64();
    case Kind::string:
    case Kind::json:
      return arrow::utf8();
    case Kind::list:
      return arrow::list(to_field("item", shape.children.front(), rules));
    case Kind::map:
      return arrow::map(arrow::utf8(), to_field("value", shape.children.front(), rules));
    case Kind::object:
      break;
  }
  arrow::FieldVector fields;
  for (std::string& name : distinct_names(shape.names, rules)) {
    fields.push_back(to_field(std::move(name), shape.children[fields.size()], rules));
  }
  return arrow::struct_(fields);
}

}  // namespace

void settle(Shape& row, bool for_sql) {
  std::size_t fields = 0;
  for (Shape& column : row.children)
    fields += settle_value(column, max_arrow_levels, false, for_sql);
  if (fields <= max_fields) return;
  throw Error(ErrorCode::limit_exceeded,
              fmt("the messages have {} fields, nested ones included, and the limit is {}. Choose "
                  "some with columns, or read the values with format 'text'.",
                  with_commas(static_cast<std::int64_t>(fields)), with_commas(max_fields)));
}

std::shared_ptr<arrow::Field> to_field(std::string name, const Shape& shape, NameRules rules) {
  auto field = arrow::field(std::move(name), to_type(shape, rules));
  if (shape.kind != Kind::json) return field;
  return field->WithMetadata(arrow::key_value_metadata({std::string(json_text_marker)}, {"true"}));
}

}  // namespace streammill

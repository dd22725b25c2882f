#include "cli/output/json_rows.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/table.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/arrow_status.h"
#include "base/json.h"
#include "base/text.h"
#include "codec/json/encoder.h"

namespace streammill::cli {
namespace {

using Json = nlohmann::ordered_json;

template <class Builder, class Convert>
std::shared_ptr<arrow::Array> build(const std::vector<Json>& cells, const Convert& convert) {
  Builder builder;
  for (const Json& cell : cells) {
    check(cell.is_null() ? builder.AppendNull() : builder.Append(convert(cell)));
  }
  return unwrap(builder.Finish());
}

/// Nothing if the cells are of no one simple type.
std::shared_ptr<arrow::Array> simple_column(const std::vector<Json>& cells) {
  const auto all = [&cells](auto test) {
    return std::ranges::all_of(cells,
                               [&](const Json& cell) { return cell.is_null() || test(cell); });
  };
  if (all([](const Json& cell) { return cell.is_string() && is_utf8(cell.get<std::string>()); })) {
    return build<arrow::StringBuilder>(cells,
                                       [](const Json& cell) { return cell.get<std::string>(); });
  }
  if (all([](const Json& cell) { return cell.is_number_integer(); })) {
    return build<arrow::Int64Builder>(cells,
                                      [](const Json& cell) { return cell.get<std::int64_t>(); });
  }
  if (all([](const Json& cell) { return cell.is_boolean(); })) {
    return build<arrow::BooleanBuilder>(cells, [](const Json& cell) { return cell.get<bool>(); });
  }
  return nullptr;
}

}  // namespace

std::shared_ptr<arrow::Table> table_of(const Json& rows, std::vector<std::string> columns) {
  for (const Json& row : rows) {
    for (const auto& member : row.items()) {
      if (std::ranges::count(columns, member.key()) == 0) columns.push_back(member.key());
    }
  }
  arrow::FieldVector fields;
  arrow::ArrayVector arrays;
  for (const std::string& name : columns) {
    std::vector<Json> cells;
    for (const Json& row : rows) cells.push_back(row.contains(name) ? row.at(name) : Json());
    if (auto array = simple_column(cells)) {
      fields.push_back(arrow::field(name, array->type()));
      arrays.push_back(std::move(array));
    } else {
      fields.push_back(json_text_field(name, arrow::utf8()));
      arrays.push_back(build<arrow::StringBuilder>(cells, json_text_of<Json>));
    }
  }
  return arrow::Table::Make(arrow::schema(fields), arrays, std::ssize(rows));
}

}  // namespace streammill::cli

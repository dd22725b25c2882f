#include "cli/input/row_collector.h"

#include <arrow/array/array_binary.h>
#include <arrow/table.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "codec/json/forms.h"
#include "codec/json/scanner.h"
#include "schema/names.h"

namespace streammill::cli {
namespace {

// Two names that no field is kept under, since they lack the metadata's prefix.
constexpr std::string_view object_column = "object";
constexpr std::string_view key_column = "key";
constexpr std::size_t most_names = 1000;

}  // namespace

void RowCollector::Column::end_row(bool has_text) {
  if (rows == 0) ends.push<std::int64_t>(0);
  if (rows % 8 == 0) present.push<std::uint8_t>(0);
  if (has_text) present.as<std::uint8_t>().back() |= 1U << (rows % 8);
  ends.push(static_cast<std::int64_t>(bytes.size()));
  ++rows;
}

void RowCollector::Column::set(std::size_t row, const std::optional<std::string>& text) {
  pad_to(row);
  if (rows > row) {
    // Of a repeated field, the last counts.
    rows = row;
    bytes.truncate(static_cast<std::size_t>(ends.as<std::int64_t>()[row]));
    ends.truncate(row == 0 ? 0 : (row + 1) * sizeof(std::int64_t));
    present.as<std::uint8_t>().back() &= ~(1U << (row % 8));
    present.truncate((row + 7) / 8);
  }
  if (text) bytes.append(*text);
  end_row(text.has_value());
}

void RowCollector::Column::pad_to(std::size_t count) {
  while (rows < count) end_row(false);
}

std::shared_ptr<arrow::Array> RowCollector::Column::finish(std::size_t count) {
  pad_to(count);
  return std::make_shared<arrow::LargeStringArray>(count, ends.to_arrow(), bytes.to_arrow(),
                                                   present.to_arrow());
}

RowCollector::RowCollector(EncodeOptions options, const Budget& budget)
    : options_(std::move(options)), objects_(budget) {}

RowCollector::Column& RowCollector::column(std::string_view name) {
  const auto found = others_.find(name);
  if (found != others_.end()) return found->second;
  return others_.emplace(name, objects_.bytes.budget()).first->second;
}

void RowCollector::add_field(std::string_view name, std::string_view json) {
  if (name == options_.key) {
    column(key_column).set(lines_.size(), JsonScanner(json).read_text());
    has_key_ = true;
  } else if (options_.key && !has_key_ && names_.size() < most_names) {
    names_.emplace(name);
  }
  if (!name.starts_with(meta::prefix)) {
    objects_.bytes.push(has_fields_ ? ',' : '{');
    forms::append_json_string(name, objects_.bytes);
    objects_.bytes.push(':');
    objects_.bytes.append(json);
    has_fields_ = true;
  } else if (is_metadata_column(name) || others_.size() < most_names) {
    column(name).set(lines_.size(), JsonScanner(json).read_text());
  }
}

void RowCollector::end_row(std::int64_t line) {
  if (has_fields_) objects_.bytes.push('}');
  objects_.end_row(std::exchange(has_fields_, false));
  lines_.push_back(line);
}

Input RowCollector::finish() {
  const std::size_t rows = lines_.size();
  if (options_.key && !has_key_ && rows > 0) {
    throw Error(ErrorCode::invalid_argument,
                fmt("no row has a field {} to take keys from.{}", in_quotes(*options_.key),
                    did_you_mean(*options_.key, std::vector(names_.begin(), names_.end()))));
  }
  Input input{.encode = {.keep_metadata = options_.keep_metadata && rows > 0,
                         .value = std::string(object_column)}};
  if (has_key_) input.encode.key = key_column;
  arrow::FieldVector fields;
  arrow::ArrayVector arrays;
  others_.emplace(object_column, std::move(objects_));
  for (auto& [name, cells] : others_) {
    fields.push_back(arrow::field(name, arrow::large_utf8()));
    arrays.push_back(cells.finish(rows));
  }
  input.table = arrow::Table::Make(arrow::schema(fields), arrays);
  if (std::ranges::adjacent_find(lines_) == lines_.end()) input.lines = std::move(lines_);
  return input;
}

}  // namespace streammill::cli

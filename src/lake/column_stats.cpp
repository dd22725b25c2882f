#include "lake/column_stats.h"

#include <arrow/array/array_base.h>
#include <arrow/chunked_array.h>
#include <arrow/table.h>
#include <arrow/type_traits.h>
#include <parquet/metadata.h>
#include <parquet/statistics.h>

#include <algorithm>
#include <cmath>

#include "base/arrow_status.h"
#include "base/text.h"
#include "codec/record/decimal.h"
#include "lake/transform.h"
#include "lake/values.h"
#include "schema/names.h"

namespace streammill::lake {
namespace {

/// Beyond these, only columns that streammill itself searches by get statistics.
constexpr int max_columns = 100;
constexpr int usual_bound_size = 16;
constexpr int key_bound_size = 256;

void list_leaves(const arrow::FieldVector& fields, arrow::FieldVector& leaves) {
  for (const auto& field : fields) {
    if (field->type()->num_fields() == 0) leaves.push_back(field);
    list_leaves(field->type()->fields(), leaves);
  }
}

template <class Number>
std::int64_t count_nans(const arrow::Array& array) {
  const auto* values = array.data()->GetValues<Number>(1);
  std::int64_t count = 0;
  for (std::int64_t row = 0; row < array.length(); ++row) {
    if (std::isnan(values[row]) && array.IsValid(row)) ++count;
  }
  return count;
}

std::string utf8_of(char32_t value) {
  if (value < 0x80) return std::string(1, static_cast<char>(value));
  std::string bytes;
  for (char32_t first_room = 0x40; value >= first_room; first_room >>= 1U, value >>= 6U) {
    bytes.insert(bytes.begin(), static_cast<char>(0x80U | (value & 0x3FU)));
  }
  return static_cast<char>((0xFF80U >> bytes.size()) | value) + bytes;
}

/// The least text of no more characters that is above all that begin with `prefix`.
std::optional<std::string> text_above(std::string_view prefix) {
  if (prefix.empty()) return std::nullopt;
  const CodePoint first = first_code_point(prefix);
  if (const auto rest = text_above(prefix.substr(first.size))) {
    return std::string(prefix.substr(0, first.size)) + *rest;
  }
  if (first.value == 0x10FFFF) return std::nullopt;
  return utf8_of(first.value == 0xD7FF ? 0xE000 : first.value + 1);
}

std::optional<std::string> bytes_above(std::string prefix) {
  while (prefix.ends_with('\xFF')) prefix.pop_back();
  if (prefix.empty()) return std::nullopt;
  prefix.back() = static_cast<char>(static_cast<std::uint8_t>(prefix.back()) + 1);
  return prefix;
}

void shorten_bounds(arrow::Type::type type, int size, ColumnStats& stats) {
  if (type == arrow::Type::BINARY) {
    const auto bytes = static_cast<std::size_t>(size);
    stats.lower = stats.lower->substr(0, bytes);
    if (stats.upper->size() > bytes) stats.upper = bytes_above(stats.upper->substr(0, bytes));
  } else if (type == arrow::Type::STRING && is_utf8(*stats.lower) && is_utf8(*stats.upper)) {
    stats.lower = std::string(first_characters(*stats.lower, size));
    const std::string_view prefix = first_characters(*stats.upper, size);
    if (prefix.size() < stats.upper->size()) stats.upper = text_above(prefix);
  } else if (type == arrow::Type::STRING) {
    stats.lower.reset();
    stats.upper.reset();
  }
}

/// Parquet's plain form is Iceberg's, but for decimals. It already has -0 as the least zero.
std::string bound_of(const std::string& plain, parquet::Type::type stored,
                     const arrow::DataType& type) {
  if (type.id() != arrow::Type::DECIMAL128) return plain;
  return decimal_value(stored == parquet::Type::FIXED_LEN_BYTE_ARRAY
                           ? *record::from_twos_complement(plain)
                           : *as_integer(plain));
}

/// Adds a row group's counts and bounds. Returns whether the bounds cover its values.
bool include(const parquet::ColumnChunkMetaData& chunk, const arrow::DataType& type,
             ColumnStats& stats) {
  stats.values = stats.values.value_or(0) + chunk.num_values();
  const auto found = chunk.encoded_statistics();
  if (!found || !found->has_null_count) {
    stats.nulls.reset();
    return false;
  }
  if (stats.nulls) *stats.nulls += found->null_count;
  if (!found->has_min || !found->has_max) return found->null_count == chunk.num_values();
  std::string lower = bound_of(found->min(), chunk.type(), type);
  std::string upper = bound_of(found->max(), chunk.type(), type);
  if (!stats.lower || compare_values(lower, *stats.lower, type) < 0) stats.lower = std::move(lower);
  if (!stats.upper || compare_values(upper, *stats.upper, type) > 0) stats.upper = std::move(upper);
  return true;
}

}  // namespace

StatsCollector::StatsCollector(const Metadata& table, const Schema& schema) {
  arrow::FieldVector leaves;
  list_leaves(schema.columns->fields(), leaves);
  const std::vector<std::string> key = table.key();
  const std::string event_time = table.property(property::event_time);
  for (int index = 0; index < std::ssize(leaves); ++index) {
    const auto& field = leaves[static_cast<std::size_t>(index)];
    const std::string& name = field->name();
    const bool is_key = std::ranges::count(key, name) > 0;
    if (index >= max_columns && !is_key && name != event_time && !name.starts_with(meta::prefix)) {
      continue;
    }
    const FieldId id = id_of(*field);
    std::string mode = table.property("write.metadata.metrics.column." + schema.path_of(id));
    if (mode.empty()) mode = table.property("write.metadata.metrics.default");
    int bound_size = is_key || mode == "full" ? key_bound_size : usual_bound_size;
    if (mode == "none" || mode == "counts") bound_size = 0;
    if (id == deleted_path_id) bound_size = INT32_MAX;
    columns_.push_back(
        {.index = index, .field = field, .place = schema.place_of(id), .bound_size = bound_size});
  }
}

void StatsCollector::add(const arrow::Table& rows) {
  for (Column& column : columns_) {
    const arrow::Type::type type = column.field->type()->id();
    if (column.place.empty() || !arrow::is_floating(type)) continue;
    const auto values = unwrap(arrow::FieldPath(column.place).GetFlattened(rows));
    for (const auto& chunk : values->chunks()) {
      column.nans +=
          type == arrow::Type::FLOAT ? count_nans<float>(*chunk) : count_nans<double>(*chunk);
    }
  }
}

std::map<FieldId, ColumnStats> StatsCollector::finish(const parquet::FileMetaData& footer) const {
  std::map<FieldId, ColumnStats> all;
  for (const Column& column : columns_) {
    const arrow::DataType& type = *column.field->type();
    ColumnStats& stats = all[id_of(*column.field)];
    stats.bytes = stats.nulls = 0;
    // Engines disagree on where NaN sorts, so no bound is safe beside one.
    bool is_bounded = column.bound_size > 0 && column.nans == 0;
    for (int group = 0; group < footer.num_row_groups(); ++group) {
      const auto chunk = footer.RowGroup(group)->ColumnChunk(column.index);
      *stats.bytes += chunk->total_compressed_size();
      if (!column.place.empty() && !include(*chunk, type, stats)) is_bounded = false;
    }
    if (is_bounded && stats.lower) {
      shorten_bounds(type.id(), column.bound_size, stats);
    } else {
      stats.lower.reset();
      stats.upper.reset();
    }
    if (column.place.empty()) {
      stats.nulls.reset();
    } else if (arrow::is_floating(type.id())) {
      stats.nans = column.nans;
    }
  }
  return all;
}

}  // namespace streammill::lake

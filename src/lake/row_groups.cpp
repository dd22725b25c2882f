#include "lake/row_groups.h"

#include <arrow/buffer.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <parquet/bloom_filter.h>
#include <parquet/metadata.h>
#include <parquet/schema.h>
#include <parquet/statistics.h>
#include <parquet/xxhasher.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "codec/record/decimal.h"
#include "lake/parquet_parts.h"
#include "lake/values.h"

namespace streammill::lake {
namespace {

constexpr std::int64_t tail_bytes = 8 * 1024;
constexpr std::int64_t filter_block_bytes = 32;

/// A value as one of a file's columns stores it.
struct Probe {
  int column = 0;
  std::string plain;
  /// What compare_values() orders the column's bounds as.
  std::shared_ptr<arrow::DataType> order;
};

/// Whether the column's numbers mean what those of `type` do. Other writers have other units.
bool has_same_units(const parquet::LogicalType& stored, const arrow::DataType& type) {
  constexpr auto micros = parquet::LogicalType::TimeUnit::MICROS;
  switch (type.id()) {
    case arrow::Type::INT32:
    case arrow::Type::INT64:
      return stored.is_none() || stored.is_int();
    case arrow::Type::DATE32:
      return stored.is_date();
    case arrow::Type::TIME64:
      return stored.is_time() &&
             static_cast<const parquet::TimeLogicalType&>(stored).time_unit() == micros;
    case arrow::Type::TIMESTAMP:
      return stored.is_timestamp() &&
             static_cast<const parquet::TimestampLogicalType&>(stored).time_unit() == micros;
    case arrow::Type::DECIMAL128:
      return stored.is_decimal() &&
             static_cast<const parquet::DecimalLogicalType&>(stored).scale() ==
                 static_cast<const arrow::DecimalType&>(type).scale();
    default:
      return false;
  }
}

/// Nothing where it cannot be sure of the form. A number too wide for the column is cut short,
/// which does no harm, as the column cannot hold it.
std::optional<Probe> probe_of(int place, const parquet::ColumnDescriptor& column,
                              const ColumnValue& wanted) {
  const auto& type = wanted.column->type();
  const bool is_decimal = type->id() == arrow::Type::DECIMAL128;
  if (arrow::is_binary_like(type->id()) || type->id() == arrow::Type::FIXED_SIZE_BINARY) {
    if (column.sort_order() != parquet::SortOrder::UNSIGNED) return std::nullopt;
    return Probe{.column = place, .plain = wanted.value, .order = arrow::binary()};
  }
  if (column.sort_order() != parquet::SortOrder::SIGNED ||
      !has_same_units(*column.logical_type(), *type))
    return std::nullopt;

  std::string plain = number_value(is_decimal ? *record::from_twos_complement(wanted.value)
                                              : record::Int128{*as_integer(wanted.value)});
  switch (column.physical_type()) {
    case parquet::Type::INT32:
    case parquet::Type::INT64:
      plain.resize(static_cast<std::size_t>(parquet::GetTypeByteSize(column.physical_type())));
      return Probe{.column = place, .plain = std::move(plain), .order = arrow::int64()};
    case parquet::Type::FIXED_LEN_BYTE_ARRAY:
      if (!is_decimal || column.type_length() > std::ssize(plain)) return std::nullopt;
      plain.resize(static_cast<std::size_t>(column.type_length()));
      std::ranges::reverse(plain);
      return Probe{.column = place, .plain = std::move(plain), .order = type};
    default:
      return std::nullopt;
  }
}

std::vector<Probe> probes_of(const parquet::SchemaDescriptor& schema,
                             std::span<const ColumnValue> values) {
  std::vector<Probe> probes;
  for (const ColumnValue& wanted : values) {
    for (int place = 0; place < schema.num_columns(); ++place) {
      const parquet::ColumnDescriptor& column = *schema.Column(place);
      if (column.schema_node()->field_id() != id_of(*wanted.column)) continue;
      if (auto probe = probe_of(place, column, wanted)) probes.push_back(std::move(*probe));
    }
  }
  return probes;
}

bool is_within_bounds(const parquet::ColumnChunkMetaData& chunk, const Probe& probe) {
  const auto bounds = chunk.is_stats_set() ? chunk.encoded_statistics() : nullptr;
  if (!bounds || !bounds->has_min || !bounds->has_max) return true;
  return !std::is_lt(compare_values(probe.plain, bounds->min(), *probe.order)) &&
         !std::is_gt(compare_values(probe.plain, bounds->max(), *probe.order));
}

/// A filter is a header of under 32 bytes and then blocks of 32, of which a value touches one.
bool passes_filter(FetchedParts& file, const parquet::ColumnChunkMetaData& chunk,
                   const Probe& probe, Call& call) {
  const std::optional<std::int64_t> offset = chunk.bloom_filter_offset();
  const std::int64_t length = chunk.bloom_filter_length().value_or(0);
  if (!offset || length < filter_block_bytes) return true;

  const std::uint64_t hash = parquet::XxHasher().Hash(std::string_view(probe.plain));
  const auto blocks = static_cast<std::uint64_t>(length / filter_block_bytes);
  const auto number = static_cast<std::int64_t>(((hash >> 32U) * blocks) >> 32U);
  const auto bytes =
      file.fetch({.offset = *offset + (length % filter_block_bytes) + (number * filter_block_bytes),
                  .size = filter_block_bytes},
                 call);
  parquet::BlockSplitBloomFilter block;
  block.Init(bytes->data(), filter_block_bytes);
  return block.FindHash(hash);
}

}  // namespace

std::vector<RowRange> groups_that_may_hold(const Table& table, const DataFile& file,
                                           std::span<const ColumnValue> values, Call& call) {
  return reading(file.path, [&] {
    FetchedParts parts(table.lake().files, file);
    const auto footer = parts.footer(tail_bytes, call);
    const std::vector<Probe> probes = probes_of(*footer->schema(), values);
    std::vector<RowRange> ranges;
    std::int64_t first = 0;
    for (int number = 0; number < footer->num_row_groups(); ++number) {
      const auto group = footer->RowGroup(number);
      const auto is_bounded = [&](const Probe& probe) {
        return is_within_bounds(*group->ColumnChunk(probe.column), probe);
      };
      const auto passes = [&](const Probe& probe) {
        return passes_filter(parts, *group->ColumnChunk(probe.column), probe, call);
      };
      if (group->num_rows() > 0 && std::ranges::all_of(probes, is_bounded) &&
          std::ranges::all_of(probes, passes))
        ranges.push_back({.first = first, .count = group->num_rows()});
      first += group->num_rows();
    }
    return ranges;
  });
}

}  // namespace streammill::lake

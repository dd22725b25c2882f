#include "lake/parquet_layout.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_nested.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <parquet/properties.h>
#include <parquet/schema.h>

#include <algorithm>
#include <array>
#include <bitset>
#include <charconv>

#include "avro/container.h"
#include "base/arrow_status.h"
#include "base/text.h"
#include "schema/names.h"

namespace streammill::lake {
namespace {

using parquet::LogicalType;
using parquet::Repetition;
using parquet::schema::GroupNode;
using parquet::schema::NodePtr;
using parquet::schema::NodeVector;

constexpr std::string_view bloom_prefix = "write.parquet.bloom-filter-enabled.column.";
constexpr std::int64_t sample_size = 1024;

struct Leaf {
  parquet::Type::type physical = parquet::Type::UNDEFINED;
  std::shared_ptr<const LogicalType> logical = LogicalType::None();
  int size = -1;
};

Leaf decimal_leaf(const arrow::DecimalType& type) {
  const auto logical = LogicalType::Decimal(type.precision(), type.scale());
  if (type.precision() <= 9) return {parquet::Type::INT32, logical};
  if (type.precision() <= 18) return {parquet::Type::INT64, logical};
  return {parquet::Type::FIXED_LEN_BYTE_ARRAY, logical,
          arrow::DecimalType::DecimalSize(type.precision())};
}

Leaf leaf_of(const arrow::Field& field) {
  const arrow::DataType& type = *field.type();
  constexpr auto micros = LogicalType::TimeUnit::MICROS;
  switch (type.id()) {
    case arrow::Type::BOOL:
      return {parquet::Type::BOOLEAN};
    case arrow::Type::INT32:
      return {parquet::Type::INT32};
    case arrow::Type::INT64:
      return {parquet::Type::INT64};
    case arrow::Type::FLOAT:
      return {parquet::Type::FLOAT};
    case arrow::Type::DOUBLE:
      return {parquet::Type::DOUBLE};
    case arrow::Type::DATE32:
      return {parquet::Type::INT32, LogicalType::Date()};
    case arrow::Type::TIME64:
      return {parquet::Type::INT64, LogicalType::Time(false, micros)};
    case arrow::Type::TIMESTAMP:
      return {parquet::Type::INT64,
              LogicalType::Timestamp(type_name(field) == "timestamptz", micros, false, true)};
    case arrow::Type::STRING:
      return {parquet::Type::BYTE_ARRAY, LogicalType::String()};
    case arrow::Type::BINARY:
      return {parquet::Type::BYTE_ARRAY};
    case arrow::Type::FIXED_SIZE_BINARY:
      return {parquet::Type::FIXED_LEN_BYTE_ARRAY,
              is_uuid(field) ? LogicalType::UUID() : LogicalType::None(), type.byte_width()};
    case arrow::Type::DECIMAL128:
      return decimal_leaf(static_cast<const arrow::DecimalType&>(type));
    default:
      throw Error(ErrorCode::internal, fmt("Iceberg has no type for {}", field.ToString()));
  }
}

NodeVector nodes_of(const arrow::FieldVector& fields);

NodePtr node_of(const arrow::Field& field, const std::string& name) {
  const arrow::DataType& type = *field.type();
  const auto repetition = field.nullable() ? Repetition::OPTIONAL : Repetition::REQUIRED;
  const arrow::FieldVector& nested = nested_fields(type);
  if (type.id() == arrow::Type::STRUCT) {
    return GroupNode::Make(name, repetition, nodes_of(nested), nullptr, id_of(field));
  }
  if (!nested.empty()) {
    const bool is_map = type.id() == arrow::Type::MAP;
    NodeVector parts;
    if (is_map) parts.push_back(node_of(*nested.front(), "key"));
    parts.push_back(node_of(*nested.back(), is_map ? "value" : "element"));
    const NodeVector repeated(
        1, GroupNode::Make(is_map ? "key_value" : "list", Repetition::REPEATED, parts));
    return GroupNode::Make(name, repetition, repeated,
                           is_map ? LogicalType::Map() : LogicalType::List(), id_of(field));
  }
  const Leaf leaf = leaf_of(field);
  return parquet::schema::PrimitiveNode::Make(name, repetition, leaf.logical, leaf.physical,
                                              leaf.size, id_of(field));
}

/// Under the names that other engines give them, since readers go by ids.
NodeVector nodes_of(const arrow::FieldVector& fields) {
  if (fields.empty()) {
    throw Error(ErrorCode::unsupported_table,
                "the table, or a struct in it, has no fields, which Parquet cannot store. Give it "
                "one.");
  }
  std::vector<std::string> names;
  for (const auto& field : fields) names.push_back(avro::safe_name(field->name()));
  NodeVector nodes;
  for (const std::string& name : distinct_names(std::move(names), {})) {
    nodes.push_back(node_of(*fields[nodes.size()], name));
  }
  return nodes;
}

/// Whether so few values repeat that a dictionary would only cost time.
bool is_varied(const arrow::Array& array) {
  if (array.type_id() == arrow::Type::BOOL) return false;
  const int width = array.type()->byte_width();
  const auto bytes_at = [&](std::int64_t row) {
    if (width <= 0) return static_cast<const arrow::BinaryArray&>(array).GetView(row);
    return std::string_view(array.data()->GetValues<char>(1, (array.offset() + row) * width),
                            static_cast<std::size_t>(width));
  };
  std::bitset<64 * sample_size> seen;
  std::size_t values = 0;
  for (std::int64_t row = 0; row < std::min(array.length(), sample_size); ++row) {
    if (array.IsNull(row)) continue;
    seen.set(std::hash<std::string_view>()(bytes_at(row)) % seen.size());
    ++values;
  }
  // A full sample passes this if it is drawn from more than about 10,000 values.
  return seen.count() * 100 > values * 94;
}

/// Adds an answer for each leaf.
void find_varied(const arrow::Array& array, std::vector<bool>& varied) {
  if (array.type_id() == arrow::Type::STRUCT) {
    for (const auto& child : static_cast<const arrow::StructArray&>(array).fields()) {
      find_varied(*child, varied);
    }
  } else if (array.num_fields() > 0) {
    const auto& list = static_cast<const arrow::ListArray&>(array);
    const std::int64_t first = list.value_offset(0);
    find_varied(*list.values()->Slice(first, list.value_offset(list.length()) - first), varied);
  } else {
    varied.push_back(is_varied(array));
  }
}

void set_codec(const Metadata& table, parquet::WriterProperties::Builder& builder) {
  using Codec = std::pair<std::string_view, arrow::Compression::type>;
  constexpr auto codecs = std::to_array<Codec>({
      {"", arrow::Compression::ZSTD},
      {"zstd", arrow::Compression::ZSTD},
      {"snappy", arrow::Compression::SNAPPY},
      {"gzip", arrow::Compression::GZIP},
      {"brotli", arrow::Compression::BROTLI},
      {"lz4", arrow::Compression::LZ4_HADOOP},
      {"lz4_raw", arrow::Compression::LZ4},
      {"uncompressed", arrow::Compression::UNCOMPRESSED},
      {"none", arrow::Compression::UNCOMPRESSED},
  });
  const std::string name = lower_case(table.property("write.parquet.compression-codec"));
  const auto* found = std::ranges::find(codecs, name, &Codec::first);
  if (found == codecs.end()) {
    throw Error(ErrorCode::unsupported_table,
                fmt("the table's write.parquet.compression-codec is {}. Set it to zstd, snappy, "
                    "gzip, brotli, lz4 or uncompressed.",
                    in_quotes(name)));
  }
  builder.compression(found->second);
  if (!arrow::util::Codec::SupportsCompressionLevel(found->second)) return;
  builder.compression_level(static_cast<int>(
      std::min<std::int64_t>(positive_property(table, "write.parquet.compression-level", 1),
                             unwrap(arrow::util::Codec::MaximumCompressionLevel(found->second)))));
}

bool enables_bloom_filter(const Properties::value_type& property) {
  return property.first.starts_with(bloom_prefix) && lower_case(property.second) == "true";
}

}  // namespace

ParquetLayout ParquetLayout::of(const Metadata& table, const Schema& schema,
                                const arrow::Table& sample, std::int64_t rows_a_group) {
  const NodePtr root =
      GroupNode::Make("table", Repetition::REQUIRED, nodes_of(schema.columns->fields()));
  parquet::SchemaDescriptor leaves;
  leaves.Init(root);

  parquet::WriterProperties::Builder builder;
  // The writer ends each row group itself. Pages that divide one leave little for its end, which
  // is encoded on one thread.
  builder.max_row_group_length(INT64_MAX)
      ->max_rows_per_page(16'384)
      ->enable_store_decimal_as_integer()
      ->enable_page_checksum()
      ->disable_write_page_index()
      ->set_size_statistics_level(parquet::SizeStatisticsLevel::None);
  set_codec(table, builder);

  std::vector<bool> varied;
  const auto first_rows = unwrap(sample.Slice(0, sample_size)->CombineChunks());
  for (const auto& column : first_rows->columns()) find_varied(*column->chunk(0), varied);
  std::vector<FieldId> filtered;
  for (const auto& property : table.properties) {
    if (!enables_bloom_filter(property)) continue;
    if (const auto field =
            schema.find(std::string_view(property.first).substr(bloom_prefix.size()))) {
      filtered.push_back(id_of(*field));
    }
  }
  for (int i = 0; i < leaves.num_columns(); ++i) {
    const parquet::ColumnDescriptor& leaf = *leaves.Column(i);
    if (varied.at(static_cast<std::size_t>(i))) builder.disable_dictionary(leaf.path());
    if (std::ranges::count(filtered, leaf.schema_node()->field_id()) > 0 &&
        leaf.physical_type() != parquet::Type::BOOLEAN && leaf.max_repetition_level() == 0) {
      builder.enable_bloom_filter(leaf.path(),
                                  {.ndv = static_cast<std::int32_t>(rows_a_group), .fpp = 0.01});
    }
  }
  return {.root = std::static_pointer_cast<GroupNode>(root), .properties = builder.build()};
}

bool wants_bloom_filters(const Metadata& table) {
  return std::ranges::any_of(table.properties, enables_bloom_filter);
}

std::int64_t positive_property(const Metadata& table, std::string_view name,
                               std::int64_t otherwise) {
  const std::string text = table.property(name);
  const char* end = std::to_address(text.end());
  std::int64_t number = 0;
  return std::from_chars(text.data(), end, number).ptr == end && number > 0 ? number : otherwise;
}

}  // namespace streammill::lake

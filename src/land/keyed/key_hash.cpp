#include "land/keyed/key_hash.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <sodium.h>

#include <algorithm>
#include <array>
#include <bit>
#include <random>

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"

namespace streammill::land {
namespace {

KeyHash hash_of(std::string_view bytes) {
  static const auto secret = [] {
    std::random_device source;
    std::array<unsigned char, crypto_shorthash_siphashx24_KEYBYTES> made{};
    for (unsigned char& byte : made) byte = static_cast<unsigned char>(source());
    return made;
  }();
  std::array<unsigned char, crypto_shorthash_siphashx24_BYTES> hash{};
  crypto_shorthash_siphashx24(hash.data(), reinterpret_cast<const unsigned char*>(bytes.data()),
                              bytes.size(), secret.data());
  return std::bit_cast<KeyHash>(hash);
}

/// What a type has in common with those that it can be promoted to.
std::string family_of(const arrow::DataType& type) {
  if (type.id() == arrow::Type::INT32) return arrow::int64()->ToString();
  if (type.id() == arrow::Type::FLOAT) return arrow::float64()->ToString();
  if (type.id() != arrow::Type::DECIMAL128) return type.ToString();
  return fmt("decimal({})", static_cast<const arrow::DecimalType&>(type).scale());
}

/// In the widest form of its family, and such that one column's bytes cannot run into the next's.
void append_value(const arrow::Array& values, std::int64_t row, Bytes& out) {
  switch (values.type_id()) {
    case arrow::Type::BOOL:
      out.push(static_cast<const arrow::BooleanArray&>(values).Value(row));
      break;
    case arrow::Type::INT32:
    case arrow::Type::DATE32:
      out.push(std::int64_t{values.data()->GetValues<std::int32_t>(1)[row]});
      break;
    case arrow::Type::FLOAT:
      out.push(double{values.data()->GetValues<float>(1)[row]});
      break;
    case arrow::Type::STRING:
    case arrow::Type::BINARY: {
      const std::string_view text = static_cast<const arrow::BinaryArray&>(values).GetView(row);
      out.push(static_cast<std::uint32_t>(text.size()));
      out.append(text);
      break;
    }
    case arrow::Type::DECIMAL128:
    case arrow::Type::FIXED_SIZE_BINARY:
      out.append(static_cast<const arrow::FixedSizeBinaryArray&>(values).GetView(row));
      break;
    default:  // Long, double, time and timestamp.
      out.push(values.data()->GetValues<std::uint64_t>(1)[row]);
  }
}

}  // namespace

KeyColumns::KeyColumns(const lake::Schema& schema, std::span<const std::string> names) {
  arrow::FieldVector fields;
  for (const std::string& name : names) {
    const auto field = schema.columns->GetFieldByName(name);
    if (!field) {
      throw Error(ErrorCode::invalid_argument,
                  fmt("the table has no column {} to be its key.{}", in_quotes(name),
                      did_you_mean(name, schema.columns->field_names())));
    }
    if (field->type()->num_fields() > 0) {
      throw Error(ErrorCode::invalid_argument,
                  fmt("{} cannot be a key, as it is of type {}. Choose columns that are not "
                      "nested.",
                      in_quotes(name), printable(lake::type_name(*field))));
    }
    signature_ += fmt("{}:{};", lake::id_of(*field), family_of(*field->type()));
    fields.push_back(field);
  }
  schema_ = arrow::schema(std::move(fields));
}

std::shared_ptr<arrow::RecordBatch> KeyColumns::of(const arrow::RecordBatch& rows) const {
  arrow::ArrayVector columns;
  for (const auto& field : schema_->fields())
    columns.push_back(rows.GetColumnByName(field->name()));
  return arrow::RecordBatch::Make(schema_, rows.num_rows(), std::move(columns));
}

std::vector<KeyHash> KeyColumns::hashes(const arrow::RecordBatch& rows) const {
  const arrow::ArrayVector columns = of(rows)->columns();
  std::vector<KeyHash> hashes(static_cast<std::size_t>(rows.num_rows()));
  Bytes key = Bytes::unlimited();
  for (std::int64_t row = 0; row < rows.num_rows(); ++row) {
    if (std::ranges::any_of(columns, [&](const auto& column) { return column->IsNull(row); }))
      continue;
    key.truncate(0);
    for (const auto& column : columns) append_value(*column, row, key);
    hashes[static_cast<std::size_t>(row)] = hash_of(key.view());
  }
  return hashes;
}

}  // namespace streammill::land

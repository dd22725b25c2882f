#include <arrow/array.h>
#include <arrow/extension_type.h>
#include <arrow/record_batch.h>
#include <arrow/util/float16.h>
#include <arrow/util/ree_util.h>

#include <utility>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "codec/json/encoder.h"
#include "codec/record/exact.h"
#include "codec/record/value.h"

namespace streammill::record {
namespace {

using ArrayPointer = std::shared_ptr<arrow::Array>;
using CellsPointer = std::unique_ptr<Cells>;
using Kind = Value::Kind;

template <class Read>
class ReadCells final : public Cells {
 public:
  ReadCells(const ArrayPointer& array, Read read) : Cells(array), read_(std::move(read)) {}

 private:
  [[nodiscard]] Value present_at(std::int64_t row) const override { return read_(row); }

  Read read_;
};

/// `read` turns a row into a Value.
template <class Read>
CellsPointer each(const ArrayPointer& array, Read read) {
  return std::make_unique<ReadCells<Read>>(array, std::move(read));
}

class StructCells final : public Cells, Parts {
 public:
  explicit StructCells(const ArrayPointer& array) : Cells(array), type_(array->type().get()) {
    const auto& structs = dynamic_cast<const arrow::StructArray&>(*array);
    for (int i = 0; i < structs.num_fields(); ++i) {
      fields_.push_back(of_column(*type_->field(i), structs.field(i)));
    }
  }

 private:
  [[nodiscard]] Value present_at(std::int64_t row) const override {
    return {.kind = Kind::object, .parts = this, .first = row, .size = std::ssize(fields_)};
  }
  [[nodiscard]] Value item(std::int64_t row, std::int64_t index) const override {
    return fields_[static_cast<std::size_t>(index)]->at(row);
  }
  [[nodiscard]] Value key(std::int64_t /*row*/, std::int64_t index) const override {
    return {.kind = Kind::text, .text = type_->field(static_cast<int>(index))->name()};
  }

  const arrow::DataType* type_;
  std::vector<CellsPointer> fields_;
};

template <class ArrayType>
class ListCells final : public Cells, Parts {
 public:
  explicit ListCells(const ArrayPointer& array)
      : Cells(array), lists_(dynamic_cast<const ArrayType*>(array.get())) {
    if (array->type_id() == arrow::Type::MAP) {
      const auto& entries = dynamic_cast<const arrow::StructArray&>(*lists_->values());
      keys_ = of_column(*entries.type()->field(0), entries.field(0));
      items_ = of_column(*entries.type()->field(1), entries.field(1));
    } else {
      items_ = of_column(*array->type()->field(0), lists_->values());
    }
  }

 private:
  [[nodiscard]] Value present_at(std::int64_t row) const override {
    return {.kind = keys_ ? Kind::object : Kind::list,
            .parts = this,
            .first = lists_->value_offset(row),
            .size = lists_->value_length(row)};
  }
  [[nodiscard]] Value item(std::int64_t first, std::int64_t index) const override {
    return items_->at(first + index);
  }
  [[nodiscard]] Value key(std::int64_t first, std::int64_t index) const override {
    return keys_->at(first + index);
  }

  const ArrayType* lists_;
  CellsPointer keys_;
  CellsPointer items_;
};

template <class Stored>
CellsPointer numbers(const ArrayPointer& array, Kind kind = Kind::integer, Int128 unit = 1,
                     bool zoned = false) {
  return each(array, [=, values = array->data()->GetValues<Stored>(1)](std::int64_t row) {
    return Value{.kind = kind, .zoned = zoned, .number = unit * values[row]};
  });
}

template <class Type>
CellsPointer ticks(const ArrayPointer& array, Kind kind, bool zoned = false) {
  const int digits = 3 * static_cast<int>(dynamic_cast<const Type&>(*array->type()).unit());
  return numbers<typename Type::c_type>(array, kind, power_of_ten(9 - digits), zoned);
}

template <class Stored>
CellsPointer reals(const ArrayPointer& array) {
  return each(array, [values = array->data()->GetValues<Stored>(1)](std::int64_t row) {
    return Value{.kind = Kind::real, .real = static_cast<double>(values[row])};
  });
}

template <class ArrayType>
CellsPointer views(const ArrayPointer& array, Kind kind, bool is_json = false) {
  const auto* decimal = dynamic_cast<const arrow::DecimalType*>(array->type().get());
  const int scale = decimal != nullptr ? decimal->scale() : 0;
  return each(array, [=, values = dynamic_cast<const ArrayType*>(array.get())](std::int64_t row) {
    if (is_json) return parse_json(values->GetView(row));
    return Value{.kind = kind, .scale = scale, .text = values->GetView(row)};
  });
}

CellsPointer union_cells(const ArrayPointer& array) {
  const auto* choices = dynamic_cast<const arrow::UnionArray*>(array.get());
  const auto* dense = dynamic_cast<const arrow::DenseUnionArray*>(array.get());
  std::vector<CellsPointer> branches;
  branches.reserve(static_cast<std::size_t>(array->num_fields()));
  for (int i = 0; i < array->num_fields(); ++i) {
    branches.push_back(Cells::of_column(*array->type()->field(i), choices->field(i)));
  }
  return each(array, [choices, dense, all = std::move(branches)](std::int64_t row) {
    return all[static_cast<std::size_t>(choices->child_id(row))]->at(
        dense == nullptr ? row : dense->value_offset(row));
  });
}

CellsPointer make_cells(const ArrayPointer& array, bool is_json);

CellsPointer nested_cells(const ArrayPointer& array, bool is_json) {
  switch (array->type_id()) {
    case arrow::Type::STRUCT:
      return std::make_unique<StructCells>(array);
    case arrow::Type::LIST:
    case arrow::Type::MAP:
      return std::make_unique<ListCells<arrow::ListArray>>(array);
    case arrow::Type::LARGE_LIST:
      return std::make_unique<ListCells<arrow::LargeListArray>>(array);
    case arrow::Type::LIST_VIEW:
      return std::make_unique<ListCells<arrow::ListViewArray>>(array);
    case arrow::Type::LARGE_LIST_VIEW:
      return std::make_unique<ListCells<arrow::LargeListViewArray>>(array);
    case arrow::Type::FIXED_SIZE_LIST:
      return std::make_unique<ListCells<arrow::FixedSizeListArray>>(array);
    case arrow::Type::SPARSE_UNION:
    case arrow::Type::DENSE_UNION:
      return union_cells(array);
    case arrow::Type::DICTIONARY: {
      const auto* coded = dynamic_cast<const arrow::DictionaryArray*>(array.get());
      return each(array, [coded, all = make_cells(coded->dictionary(), is_json)](std::int64_t row) {
        return all->at(coded->GetValueIndex(row));
      });
    }
    case arrow::Type::RUN_END_ENCODED: {
      const auto& runs = dynamic_cast<const arrow::RunEndEncodedArray&>(*array);
      return each(array, [span = arrow::ArraySpan(*array->data()),
                          all = make_cells(runs.values(), is_json)](std::int64_t row) {
        return all->at(arrow::ree_util::FindPhysicalIndex(span, row, span.offset));
      });
    }
    case arrow::Type::EXTENSION:
      return make_cells(dynamic_cast<const arrow::ExtensionArray&>(*array).storage(), is_json);
    default:
      throw Error(ErrorCode::invalid_argument,
                  fmt("the type {} has no form in Avro or Protobuf. Cast its column to another.",
                      array->type()->ToString()));
  }
}

CellsPointer make_cells(const ArrayPointer& array, bool is_json) {
  switch (array->type_id()) {
    case arrow::Type::NA:
      return each(array, [](std::int64_t /*row*/) { return Value{}; });
    case arrow::Type::BOOL:
      return each(array,
                  [bits = dynamic_cast<const arrow::BooleanArray*>(array.get())](std::int64_t row) {
                    return Value{.kind = Kind::boolean, .number = bits->Value(row) ? 1 : 0};
                  });
    case arrow::Type::INT8:
      return numbers<std::int8_t>(array);
    case arrow::Type::INT16:
      return numbers<std::int16_t>(array);
    case arrow::Type::INT32:
      return numbers<std::int32_t>(array);
    case arrow::Type::INT64:
      return numbers<std::int64_t>(array);
    case arrow::Type::UINT8:
      return numbers<std::uint8_t>(array);
    case arrow::Type::UINT16:
      return numbers<std::uint16_t>(array);
    case arrow::Type::UINT32:
      return numbers<std::uint32_t>(array);
    case arrow::Type::UINT64:
      return numbers<std::uint64_t>(array);
    case arrow::Type::HALF_FLOAT:
      return reals<arrow::util::Float16>(array);
    case arrow::Type::FLOAT:
      return reals<float>(array);
    case arrow::Type::DOUBLE:
      return reals<double>(array);
    case arrow::Type::DECIMAL32:
    case arrow::Type::DECIMAL64:
    case arrow::Type::DECIMAL128:
    case arrow::Type::DECIMAL256:
      return views<arrow::FixedSizeBinaryArray>(array, Kind::decimal);
    case arrow::Type::STRING:
      return views<arrow::StringArray>(array, Kind::text, is_json);
    case arrow::Type::LARGE_STRING:
      return views<arrow::LargeStringArray>(array, Kind::text, is_json);
    case arrow::Type::STRING_VIEW:
      return views<arrow::StringViewArray>(array, Kind::text, is_json);
    case arrow::Type::BINARY:
      return views<arrow::BinaryArray>(array, Kind::bytes);
    case arrow::Type::LARGE_BINARY:
      return views<arrow::LargeBinaryArray>(array, Kind::bytes);
    case arrow::Type::BINARY_VIEW:
      return views<arrow::BinaryViewArray>(array, Kind::bytes);
    case arrow::Type::FIXED_SIZE_BINARY:
      return views<arrow::FixedSizeBinaryArray>(array, Kind::bytes);
    case arrow::Type::DATE32:
      return numbers<std::int32_t>(array, Kind::date, nanoseconds_a_day);
    case arrow::Type::DATE64:
      return numbers<std::int64_t>(array, Kind::date, 1'000'000);
    case arrow::Type::TIME32:
      return ticks<arrow::Time32Type>(array, Kind::time);
    case arrow::Type::TIME64:
      return ticks<arrow::Time64Type>(array, Kind::time);
    case arrow::Type::DURATION:
      return ticks<arrow::DurationType>(array, Kind::duration);
    case arrow::Type::TIMESTAMP:
      return ticks<arrow::TimestampType>(
          array, Kind::timestamp,
          !dynamic_cast<const arrow::TimestampType&>(*array->type()).timezone().empty());
    default:
      return nested_cells(array, is_json);
  }
}

}  // namespace

Cells::Cells(std::shared_ptr<arrow::Array> array)
    : array_(std::move(array)),
      validity_(array_->data()->MayHaveNulls() ? array_->null_bitmap_data() : nullptr),
      holds_reals_(arrow::is_floating(array_->type_id())) {}

Value Cells::at(std::int64_t row) const {
  const auto bit = static_cast<std::uint64_t>(row + array_->offset());
  if (validity_ != nullptr && !arrow::bit_util::GetBit(validity_, bit)) {
    return {.among_reals = holds_reals_};
  }
  return present_at(row);
}

CellsPointer Cells::of_column(const arrow::Field& field, const ArrayPointer& column) {
  return make_cells(column, holds_json_text(field));
}

CellsPointer Cells::of_json(const std::shared_ptr<arrow::Array>& texts) {
  return of_column(*json_text_field("", texts->type()), texts);
}

CellsPointer Cells::of_rows(const arrow::RecordBatch& batch) {
  return std::make_unique<StructCells>(std::make_shared<arrow::StructArray>(
      arrow::struct_(batch.schema()->fields()), batch.num_rows(), batch.columns()));
}

}  // namespace streammill::record

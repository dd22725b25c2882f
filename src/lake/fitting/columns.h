#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>

#include "schema/join.h"

/// The parts of nested columns, whatever their layout.
namespace streammill::lake::fitting {

struct Column {
  FieldPointer field;
  std::shared_ptr<arrow::Array> values;
};

/// Null wherever its struct is.
Column member_of(const Column& structs, int index);

/// Of any layout, but not a map.
[[nodiscard]] bool is_list(const arrow::DataType& type);

/// What the lists or maps that are not null hold, end to end. A map's items are its entries.
Column items_of(const Column& lists);

/// Where each list begins among `item_count` such items, and where the last one ends, as int32.
std::shared_ptr<arrow::Buffer> item_offsets(const arrow::Array& lists, std::int64_t item_count);

/// A bitmap that begins at the array's first value. Null if it has no nulls.
std::shared_ptr<arrow::Buffer> validity_of(const arrow::Array& array);

/// Throws limit_exceeded if an int32 offset cannot reach `size`.
void require_small(std::size_t size, const arrow::Field& field);

}  // namespace streammill::lake::fitting

#include "sql/plain_vector.h"

#include <arrow/array/data.h>
#include <arrow/type.h>
#include <arrow/util/bitmap_ops.h>

#include <array>
#include <cstring>
#include <span>

namespace streammill::sql {
namespace {

using arrow::Type;

/// DuckDB keeps text up to this long within its vector, padded with zeros.
constexpr std::uint32_t inlined_size = 12;

bool has_same_layout(const arrow::DataType& type) {
  const Type::type id = type.id();
  if (id == Type::TIMESTAMP) {
    return static_cast<const arrow::TimestampType&>(type).unit() == arrow::TimeUnit::MICRO;
  }
  return id == Type::INT32 || id == Type::INT64 || id == Type::FLOAT || id == Type::DOUBLE;
}

/// The `Word` at `text + at`, with zeros from `text + size` on.
template <class Word>
void copy_masked(char* to, const char* text, std::size_t at, std::uint32_t size) {
  static constexpr std::array<std::uint8_t, 2 * inlined_size> masks{
      0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF};
  Word word = 0;
  Word mask = 0;
  std::memcpy(&word, text + at, sizeof word);
  std::memcpy(&mask, &masks[inlined_size - size + at], sizeof mask);
  word &= mask;
  std::memcpy(to + at, &word, sizeof word);
}

void fill_text(std::span<duckdb_string_t> cells, const arrow::ArrayData& values,
               std::int64_t first) {
  const std::int32_t* offsets = values.GetValues<std::int32_t>(1) + first;
  const char* bytes = values.GetValues<char>(2, 0);
  const std::int64_t end = offsets[cells.size()];
  for (std::size_t row = 0; row < cells.size(); ++row) {
    const char* text = bytes + offsets[row];
    const auto size = static_cast<std::uint32_t>(offsets[row + 1] - offsets[row]);
    auto& cell = cells[row].value;
    cell.inlined.length = size;
    if (size > inlined_size) {
      std::memcpy(cell.pointer.prefix, text, sizeof cell.pointer.prefix);
      cell.pointer.ptr = const_cast<char*>(text);
    } else if (end - offsets[row] >= inlined_size) {
      // Copies of a fixed size need no call and no branch.
      copy_masked<std::uint64_t>(cell.inlined.inlined, text, 0, size);
      copy_masked<std::uint32_t>(cell.inlined.inlined, text, sizeof(std::uint64_t), size);
    } else {
      std::memset(cell.inlined.inlined, 0, inlined_size);
      if (size > 0) std::memcpy(cell.inlined.inlined, text, size);
    }
  }
}

}  // namespace

bool fill_plain(duckdb_vector vector, const arrow::ArrayData& values, std::int64_t first,
                std::int64_t count) {
  const bool is_text = values.type->id() == Type::STRING;
  if (!is_text && !has_same_layout(*values.type)) return false;
  void* cells = duck().vector_get_data(vector);
  if (is_text) {
    fill_text({static_cast<duckdb_string_t*>(cells), static_cast<std::size_t>(count)}, values,
              first);
  } else {
    const std::int64_t width = values.type->byte_width();
    std::memcpy(cells, values.GetValues<char>(1, (values.offset + first) * width), count * width);
  }
  if (values.MayHaveNulls()) {
    duck().vector_ensure_validity_writable(vector);
    arrow::internal::CopyBitmap(values.buffers[0]->data(), values.offset + first, count,
                                reinterpret_cast<std::uint8_t*>(duck().vector_get_validity(vector)),
                                0);
  }
  return true;
}

}  // namespace streammill::sql

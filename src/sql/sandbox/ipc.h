#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>

#include <cstddef>
#include <cstdint>
#include <memory>

/// Rows cross between processes as Arrow IPC streams. What is read refers to the bytes given.
namespace streammill::sql {

using Buffer = std::shared_ptr<arrow::Buffer>;

void write_batch(const arrow::RecordBatch& rows, arrow::io::OutputStream& sink);

Buffer bytes_of(const arrow::RecordBatch& rows);
Buffer bytes_of(const arrow::Table& rows);
Buffer bytes_of(const arrow::Schema& columns);
/// Of bytes_of(), without the copy.
std::int64_t size_of(const arrow::Table& rows);

std::shared_ptr<arrow::RecordBatch> batch_from(const Buffer& bytes);
std::shared_ptr<arrow::Schema> schema_from(const Buffer& bytes);
/// Checks every value, as the bytes come from a child.
std::shared_ptr<arrow::Table> table_from(const Buffer& bytes);

/// Read-only, until the buffer and its slices are gone.
Buffer map_segment(int descriptor, std::int64_t offset, std::size_t bytes);

}  // namespace streammill::sql

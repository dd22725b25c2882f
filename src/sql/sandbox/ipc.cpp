#include "sql/sandbox/ipc.h"

#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/table.h>
#include <sys/mman.h>

#include <new>

#include "base/arrow_status.h"

namespace streammill::sql {
namespace {

class Mapping final : public arrow::Buffer {
 public:
  Mapping(void* start, std::size_t bytes)
      : arrow::Buffer(static_cast<std::uint8_t*>(start), static_cast<std::int64_t>(bytes)),
        start_(start) {}
  ~Mapping() override { munmap(start_, static_cast<std::size_t>(size_)); }

 private:
  void* start_;
};

/// Arrow's default of 64 is less than a message may have.
constexpr int deepest = 256;

std::shared_ptr<arrow::ipc::RecordBatchWriter> writer_to(arrow::io::OutputStream& sink,
                                                         const arrow::Schema& columns) {
  arrow::ipc::IpcWriteOptions options;
  options.use_threads = false;
  options.max_recursion_depth = deepest;
  return unwrap(arrow::ipc::MakeStreamWriter(&sink, arrow::schema(columns.fields()), options));
}

std::shared_ptr<arrow::RecordBatchReader> reader_of(const Buffer& bytes) {
  arrow::ipc::IpcReadOptions options;
  options.use_threads = false;
  options.max_recursion_depth = deepest;
  return unwrap(arrow::ipc::RecordBatchStreamReader::Open(
      std::make_shared<arrow::io::BufferReader>(bytes), options));
}

void write_table(const arrow::Table& rows, arrow::io::OutputStream& sink) {
  const auto writer = writer_to(sink, *rows.schema());
  check(writer->WriteTable(rows));
  check(writer->Close());
}

template <class Write>
Buffer collected(const Write& write) {
  const auto sink = unwrap(arrow::io::BufferOutputStream::Create());
  write(*sink);
  return unwrap(sink->Finish());
}

}  // namespace

void write_batch(const arrow::RecordBatch& rows, arrow::io::OutputStream& sink) {
  const auto writer = writer_to(sink, *rows.schema());
  check(writer->WriteRecordBatch(rows));
  check(writer->Close());
}

Buffer bytes_of(const arrow::RecordBatch& rows) {
  return collected([&](arrow::io::OutputStream& sink) { write_batch(rows, sink); });
}

Buffer bytes_of(const arrow::Table& rows) {
  return collected([&](arrow::io::OutputStream& sink) { write_table(rows, sink); });
}

std::int64_t size_of(const arrow::Table& rows) {
  arrow::io::MockOutputStream measure;
  write_table(rows, measure);
  return measure.GetExtentBytesWritten();
}

Buffer bytes_of(const arrow::Schema& columns) {
  return collected(
      [&](arrow::io::OutputStream& sink) { check(writer_to(sink, columns)->Close()); });
}

std::shared_ptr<arrow::RecordBatch> batch_from(const Buffer& bytes) {
  return unwrap(reader_of(bytes)->Next());
}

std::shared_ptr<arrow::Schema> schema_from(const Buffer& bytes) {
  return reader_of(bytes)->schema();
}

std::shared_ptr<arrow::Table> table_from(const Buffer& bytes) {
  auto table = unwrap(reader_of(bytes)->ToTable());
  check(table->ValidateFull());
  return table;
}

Buffer map_segment(int descriptor, std::int64_t offset, std::size_t bytes) {
  void* start = mmap(nullptr, bytes, PROT_READ, MAP_SHARED, descriptor, offset);
  if (start == MAP_FAILED) throw std::bad_alloc();
  return std::make_shared<Mapping>(start, bytes);
}

}  // namespace streammill::sql

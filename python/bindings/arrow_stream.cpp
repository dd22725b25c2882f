#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>

#include <utility>

#include "base/arrow_status.h"
#include "bindings.h"

namespace streammill::python {
namespace {

void destroy_stream(void* pointer) noexcept {
  const std::unique_ptr<ArrowArrayStream> stream(static_cast<ArrowArrayStream*>(pointer));
  if (stream->release != nullptr) stream->release(stream.get());
}

nb::capsule export_stream(ArrowStream& self, const nb::object& /*requested_schema*/) {
  auto stream = std::make_unique<ArrowArrayStream>();
  check(arrow::ExportRecordBatchReader(self.reader, stream.get()));
  return {stream.release(), "arrow_array_stream", destroy_stream};
}

}  // namespace

ArrowStream ArrowStream::of(std::shared_ptr<arrow::Table> table) {
  if (table->num_rows() > 0) return {std::make_shared<arrow::TableBatchReader>(std::move(table))};
  // That reader would give no batch at all, and pandas cannot work on columns without a chunk.
  return {unwrap(
      arrow::RecordBatchReader::Make({unwrap(arrow::RecordBatch::MakeEmpty(table->schema()))}))};
}

void bind_arrow_stream(nb::module_& module) {
  nb::class_<ArrowStream>(module, "ArrowStream")
      .def("__arrow_c_stream__", export_stream, nb::arg("requested_schema") = nb::none());
}

}  // namespace streammill::python

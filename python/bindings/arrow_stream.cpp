#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <utility>

#include "base/arrow_status.h"
#include "base/text.h"
#include "bindings.h"
#include "codec/json/encoder.h"
#include "schema/markers.h"
#include "schema/names.h"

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

using Mark = std::vector<std::string>;

/// `mark` has room for a marker, then the names that lead to the field.
void find_marks(const arrow::Field& field, Mark mark, std::vector<Mark>& found) {
  const bool is_map = field.type()->id() == arrow::Type::MAP;
  if (is_map || holds_json_text(field)) {
    mark.front() = is_map ? map_marker : json_text_marker;
    found.push_back(mark);
  }
  for (const auto& child : field.type()->fields()) {
    mark.push_back(field.type()->id() == arrow::Type::STRUCT ? child->name() : "");
    find_marks(*child, mark, found);
    mark.pop_back();
  }
}

/// The payload's fields that are JSON text, maps or of no type, in the form of streammill._marks.
std::vector<Mark> marks_of(const ArrowStream& self) {
  std::vector<Mark> found;
  for (const auto& field : self.reader->schema()->fields()) {
    if (!is_metadata_column(field->name())) find_marks(*field, {"", field->name()}, found);
    if (field->type()->id() == arrow::Type::NA) {
      found.push_back({std::string(untyped_marker), field->name()});
    }
  }
  return found;
}

}  // namespace

ArrowStream ArrowStream::of(std::shared_ptr<arrow::Table> table) {
  if (table->num_rows() > 0) return {std::make_shared<arrow::TableBatchReader>(std::move(table))};
  // That reader would give no batch at all, and pandas cannot work on columns without a chunk.
  return {unwrap(
      arrow::RecordBatchReader::Make({unwrap(arrow::RecordBatch::MakeEmpty(table->schema()))}))};
}

std::shared_ptr<arrow::Table> take_table(void* stream, Call& call) {
  const auto usable = [](auto result) {
    if (result.ok()) return std::move(result).ValueUnsafe();
    throw Error(ErrorCode::invalid_argument,
                fmt("cannot take rows from the frame ({}). Nothing was written.",
                    printable(trim(result.status().message()))));
  };
  const auto reader =
      usable(arrow::ImportRecordBatchReader(static_cast<ArrowArrayStream*>(stream)));
  arrow::RecordBatchVector batches;
  while (auto batch = usable(reader->Next())) {
    batches.push_back(std::move(batch));
    call.check();
  }
  return unwrap(arrow::Table::FromRecordBatches(reader->schema(), batches));
}

void bind_arrow_stream(nb::module_& module) {
  nb::class_<ArrowStream>(module, "ArrowStream")
      .def("marks", marks_of)
      .def("__arrow_c_stream__", export_stream, nb::arg("requested_schema") = nb::none());
}

}  // namespace streammill::python

#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <new>
#include <tuple>

#include "base/arrow_status.h"
#include "base/bytes.h"
#include "base/text.h"
#include "bindings.h"

namespace streammill::python {
namespace {

using Text = std::optional<std::string>;
using Timeout = std::optional<double>;
/// The rows, the warning, and what to commit.
using Result = std::tuple<ArrowStream, std::string, std::optional<GroupCommit>>;

void make_options(ReadOptions* self, const std::string& topic, std::optional<std::int64_t> limit,
                  const std::string& offset, const Text& since, const Text& until,
                  const std::optional<std::vector<std::string>>& partitions,
                  const std::optional<std::vector<std::string>>& columns, const Text& where,
                  const std::string& format, const std::string& key_format,
                  const Text& max_memory) {
  const TimePoint now = wall_clock_now();
  new (self) ReadOptions{
      .selection = {.topic = topic,
                    .limit = limit,
                    .offset = StartOffset::parse(offset),
                    .since = to_time(since, "since", now),
                    .until = to_time(until, "until", now),
                    .partitions =
                        partitions ? std::optional(parse_partitions(*partitions)) : std::nullopt,
                    .where = where},
      .decode = {.format = parse_format(format, "format"),
                 .key_format = parse_format(key_format, "key_format"),
                 .columns = columns},
      .max_memory_bytes = max_memory ? std::optional(parse_bytes(*max_memory)) : std::nullopt};
}

void set_group(ReadOptions& options, const Text& id, const std::string& on_gap) {
  options.group = GroupOptions::parse(id, on_gap);
}

void set_schemas(ReadOptions& options, const GivenSchema& schema, const GivenSchema& key_schema) {
  options.decode.set_schemas(schema, key_schema);
}

Result to_python(ReadResult result) {
  return {ArrowStream::of(std::move(result.table)), std::move(result.warning),
          std::move(result.commit)};
}

Result read(Client& client, ReadOptions options, Timeout timeout, nb::handle show_progress) {
  options.on_progress = progress_callback(show_progress);
  return to_python(run_blocking(timeout, [&](Call& call) { return client.read(options, call); }));
}

Result sql(Client& client, const std::string& statement, ReadOptions options, Timeout timeout,
           nb::handle show_progress) {
  options.on_progress = progress_callback(show_progress);
  return to_python(
      run_blocking(timeout, [&](Call& call) { return client.sql(statement, options, call); }));
}

std::unique_ptr<BatchStream> scan(Client& client, ReadOptions options, Timeout timeout,
                                  nb::handle show_progress) {
  options.on_progress = progress_callback(show_progress);
  const nb::gil_scoped_release released;
  return client.scan(options, call_options(timeout));
}

std::optional<ArrowStream> next_batch(BatchStream& stream) {
  const nb::gil_scoped_release released;
  const std::shared_ptr<arrow::RecordBatch> batch = stream.next();
  if (!batch) return std::nullopt;
  return ArrowStream{unwrap(arrow::RecordBatchReader::Make({batch}))};
}

ArrowStream no_rows(const BatchStream& stream) {
  return {unwrap(arrow::RecordBatchReader::Make({}, stream.schema()))};
}

void commit(Client& client, const GroupCommit& commit, Timeout timeout) {
  run_blocking(timeout, [&](Call& call) { client.commit(commit, call); });
}

ArrowStream groups(Client& client, const std::string& topic, Timeout timeout) {
  return ArrowStream::of(
      run_blocking(timeout, [&](Call& call) { return client.groups(topic, call); }));
}

}  // namespace

std::optional<TimePoint> to_time(const Text& text, std::string_view argument, TimePoint now) {
  if (!text) return std::nullopt;
  try {
    return parse_time(*text, now);
  } catch (const Error& error) {
    throw Error(error.code(), fmt("{}: {}", argument, error.what()));
  }
}

ProgressCallback progress_callback(nb::handle show) {
  if (show.is_none()) return nullptr;
  return [show](const Progress& progress) {
    const nb::gil_scoped_acquire held;
    show(progress.line());
  };
}

void bind_read(nb::module_& module, nb::class_<Client>& client) {
  nb::class_<ReadOptions>(module, "ReadOptions")
      .def("__init__", make_options, nb::arg("topic"), nb::arg("limit").none(), nb::arg("offset"),
           nb::arg("since").none(), nb::arg("until").none(), nb::arg("partitions").none(),
           nb::arg("columns").none(), nb::arg("where").none(), nb::arg("format"),
           nb::arg("key_format"), nb::arg("max_memory").none())
      .def("set_group", set_group, nb::arg("id").none(), nb::arg("on_gap"))
      .def("set_schemas", set_schemas);
  nb::class_<GroupCommit>(module, "GroupCommit").def_ro("group", &GroupCommit::group);
  nb::class_<BatchStream>(module, "BatchStream")
      .def("no_rows", no_rows)
      .def("next", next_batch)
      .def("warning", &BatchStream::warning);

  const auto timeout = nb::arg("timeout").none();
  const auto progress = nb::arg("show_progress").none();
  client.def("read", read, nb::arg("options"), timeout, progress);
  client.def("sql", sql, nb::arg("statement"), nb::arg("options"), timeout, progress);
  client.def("scan", scan, nb::arg("options"), timeout, progress, nb::keep_alive<0, 1>());
  client.def("commit", commit, nb::arg("commit"), timeout);
  client.def("groups", groups, nb::arg("topic"), timeout);
}

}  // namespace streammill::python

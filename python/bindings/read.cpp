#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <new>

#include "base/bytes.h"
#include "base/text.h"
#include "bindings.h"

namespace streammill::python {
namespace {

using Text = std::optional<std::string>;

std::optional<TimePoint> to_time(const Text& text, std::string_view argument, TimePoint now) {
  if (!text) return std::nullopt;
  try {
    return parse_time(*text, now);
  } catch (const Error& error) {
    throw Error(error.code(), fmt("{}: {}", argument, error.what()));
  }
}

void make_options(ReadOptions* self, const std::string& topic, std::optional<std::int64_t> limit,
                  const std::string& offset, const Text& since, const Text& until,
                  const std::optional<std::vector<PartitionId>>& partitions,
                  const std::optional<std::vector<std::string>>& columns, const std::string& format,
                  const std::string& key_format, const Text& max_memory) {
  const TimePoint now = wall_clock_now();
  new (self) ReadOptions{
      .selection = {.topic = topic,
                    .limit = limit,
                    .offset = StartOffset::parse(offset),
                    .since = to_time(since, "since", now),
                    .until = to_time(until, "until", now),
                    .partitions = partitions},
      .decode = {.format = parse_format(format, "format"),
                 .key_format = parse_format(key_format, "key_format"),
                 .columns = columns},
      .max_memory_bytes = max_memory ? std::optional(parse_bytes(*max_memory)) : std::nullopt};
}

std::pair<ArrowStream, std::string> read(Client& client, ReadOptions options,
                                         std::optional<double> timeout, nb::handle show_progress) {
  options.on_progress = progress_callback(show_progress);
  ReadResult result = run_blocking(timeout, [&](Call& call) { return client.read(options, call); });
  return {ArrowStream::of(std::move(result.table)), std::move(result.warning)};
}

}  // namespace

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
           nb::arg("columns").none(), nb::arg("format"), nb::arg("key_format"),
           nb::arg("max_memory").none());
  client.def("read", read, nb::arg("options"), nb::arg("timeout").none(),
             nb::arg("show_progress").none());
}

}  // namespace streammill::python

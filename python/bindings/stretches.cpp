// What Spark's driver and executors call. Bookmarks and columns cross as text, which pickles.
#include "stretches.h"

#include <arrow/record_batch.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <nlohmann/json.hpp>

#include "base/arrow_status.h"
#include "engine/portable_profile.h"
#include "land/checkpoint.h"
#include "read/stretch_stream.h"

namespace streammill::python {
namespace {

using Timeout = std::optional<double>;
using Ends = std::pair<std::string, std::string>;
template <class Result>
using WithWarnings = std::pair<Result, std::vector<std::string>>;

Ends text_of(const Stretch& stretch) { return {stretch.from.text(), stretch.to.text()}; }

Stretch stretch_of(const Ends& ends) {
  return {.from = Bookmark::parse(ends.first), .to = Bookmark::parse(ends.second)};
}

ReadOptions for_client(const Client& client, ReadOptions options) {
  options.decode.registry = client.cluster().registry;
  return options;
}

Ends present(const Client& client, const ReadOptions& options, Timeout timeout) {
  return text_of(run_blocking(timeout, [&](Call& call) {
    return present_stretch(*client.cluster().broker, options.selection, call);
  }));
}

WithWarnings<std::string> end_after(const Client& client, const ReadOptions& options,
                                    const std::string& last, bool renews, bool skips_gaps,
                                    Timeout timeout) {
  Gaps gaps(skips_gaps);
  const Bookmark end = run_blocking(timeout, [&](Call& call) {
    return next_end(*client.cluster().broker, options.selection, Bookmark::parse(last), renews,
                    gaps, call);
  });
  return {end.text(), gaps.skipped()};
}

WithWarnings<std::vector<Ends>> parts_of(const Client& client, const Ends& ends,
                                         std::int64_t messages, bool skips_gaps, Timeout timeout) {
  Gaps gaps(skips_gaps);
  const std::vector<Stretch> parts = run_blocking(timeout, [&](Call& call) {
    return divide(*client.cluster().broker, stretch_of(ends), messages, gaps, call);
  });
  std::vector<Ends> texts(parts.size());
  std::ranges::transform(parts, texts.begin(), text_of);
  return {std::move(texts), gaps.skipped()};
}

WithWarnings<std::string> sample(const Client& client, const ReadOptions& options,
                                 Timeout timeout) {
  const SampledColumns sampled = run_blocking(timeout, [&](Call& call) {
    return sample_columns(*client.cluster().broker, for_client(client, options), call);
  });
  return {sampled.schema.to_json().dump(), sampled.warnings};
}

std::unique_ptr<StretchStream> open(const Client& client, const ReadOptions& options,
                                    const Ends& ends, const std::string& columns, bool skips_gaps,
                                    Timeout timeout) {
  const nb::gil_scoped_release released;
  return std::make_unique<StretchStream>(*client.cluster().broker, for_client(client, options),
                                         stretch_of(ends),
                                         lake::Schema::from_json(nlohmann::json::parse(columns)),
                                         Gaps(skips_gaps), call_options(timeout));
}

std::optional<ArrowStream> next_batch(StretchStream& stream) {
  const nb::gil_scoped_release released;
  const std::shared_ptr<arrow::RecordBatch> batch = stream.next();
  if (!batch) return std::nullopt;
  return ArrowStream{unwrap(arrow::RecordBatchReader::Make({batch}))};
}

std::pair<std::int64_t, std::string> pair_of(const FixedColumns::Tally& tally) {
  return {tally.rows, tally.example};
}

std::int64_t milliseconds_of(const std::string& time, const std::string& argument) {
  return to_time(time, argument, wall_clock_now())->time_since_epoch().count();
}

/// The name and value of the property that has `land` go on from a bookmark.
std::pair<std::string, std::string> checkpoint_at(const std::string& end) {
  const land::Checkpoint checkpoint{.bookmark = Bookmark::parse(end), .time = wall_clock_now()};
  return {land::Checkpoint::property_for(checkpoint.bookmark.topic), checkpoint.text()};
}

}  // namespace

void bind_stretches(nb::module_& module, nb::class_<Client>& client) {
  nb::class_<StretchStream>(module, "StretchStream")
      .def("next", next_batch)
      .def("gaps", [](const StretchStream& self) { return self.gaps().skipped(); })
      .def("undecoded",
           [](const StretchStream& self) { return pair_of(self.columns().undecoded()); })
      .def("rescued", [](const StretchStream& self) { return pair_of(self.columns().rescued()); });
  module.def("portable_profile", portable_profile, nb::call_guard<nb::gil_scoped_release>());
  module.def("milliseconds_of", milliseconds_of);
  module.def("checkpoint_at", checkpoint_at);

  const auto options = nb::arg("options");
  const auto ends = nb::arg("ends");
  const auto skips = nb::arg("skips_gaps");
  const auto timeout = nb::arg("timeout").none();
  client.def("present_stretch", present, options, timeout);
  client.def("next_end", end_after, options, nb::arg("last"), nb::arg("renews"), skips, timeout);
  client.def("divide", parts_of, ends, nb::arg("messages"), skips, timeout);
  client.def("sample_columns", sample, options, timeout);
  client.def("read_stretch", open, options, ends, nb::arg("columns"), skips, timeout,
             nb::keep_alive<0, 1>());
}

}  // namespace streammill::python

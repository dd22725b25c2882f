#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <nlohmann/json.hpp>
#include <tuple>

#include "base/json.h"
#include "bindings.h"
#include "engine/local_watch.h"

namespace streammill::python {
namespace {

/// The rows, the facts as JSON, and the facts for people.
using Answer = std::tuple<ArrowStream, std::string, std::vector<std::string>>;

std::unique_ptr<LocalWatch> start(Client& client, const std::string& query, const ReadOptions& read,
                                  std::int64_t budget, const std::string& max_bytes,
                                  std::int64_t max_rows, std::optional<double> timeout) {
  WatchOptions options{.sql = query,
                       .decode = read.decode,
                       .row_budget = budget,
                       .byte_budget = parse_bytes(max_bytes),
                       .limits = {.max_rows = max_rows}};
  sql::SandboxLimits& limits = options.limits;
  limits.memory_bytes = read.max_memory_bytes.value_or(limits.memory_bytes);
  limits.timeout = call_options(timeout).timeout.value_or(limits.timeout);
  return run_blocking(
      timeout, [&](Call& call) { return std::make_unique<LocalWatch>(client, options, call); });
}

template <auto Ask>
Answer answer(LocalWatch& watch) {
  const auto found = run_blocking(std::nullopt, [&](Call& call) { return (watch.*Ask)(call); });
  return {ArrowStream::of(found->rows), json_text_of(facts_of(*found)), lines_about(*found)};
}

}  // namespace

void bind_watch(nb::module_& module, nb::class_<Client>& client) {
  nb::class_<LocalWatch>(module, "LocalWatch")
      .def("current", answer<&LocalWatch::current>)
      .def("next", answer<&LocalWatch::next>);
  client.def("watch", start, nb::arg("query"), nb::arg("options"), nb::arg("budget"),
             nb::arg("max_bytes"), nb::arg("max_rows"), nb::arg("timeout").none());
}

}  // namespace streammill::python

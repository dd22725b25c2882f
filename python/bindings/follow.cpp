#include "read/follow.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/unique_ptr.h>

#include "bindings.h"

namespace streammill::python {
namespace {

std::unique_ptr<FollowStream> follow(Client& client, const ReadOptions& options,
                                     const std::optional<std::string>& position,
                                     std::optional<double> timeout) {
  return run_blocking(timeout, [&](Call& call) { return client.follow(options, position, call); });
}

ArrowStream next(FollowStream& stream, double wait_seconds) {
  const Duration wait = call_options(wait_seconds).timeout.value();
  return ArrowStream::of(
      run_blocking(std::nullopt, [&](Call& call) { return stream.next(wait, call); }));
}

}  // namespace

void bind_follow(nb::module_& module, nb::class_<Client>& client) {
  nb::class_<FollowStream>(module, "FollowStream")
      .def("next", next)
      .def("accept", &FollowStream::accept)
      .def("position", &FollowStream::position)
      .def("gap", &FollowStream::gap)
      .def("ended", &FollowStream::ended)
      .def("take_warning", &FollowStream::take_warning);
  client.def("follow", follow, nb::arg("options"), nb::arg("position").none(),
             nb::arg("timeout").none(), nb::keep_alive<0, 1>());
}

}  // namespace streammill::python

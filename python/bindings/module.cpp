#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <nlohmann/json.hpp>

#include "assistant.h"
#include "base/version.h"
#include "bindings.h"
#include "stretches.h"

namespace streammill::python {
namespace {

void bind(nb::module_& module) {
  // A daemon thread may still hold a client when the interpreter ends.
  nb::set_leak_warnings(false);
  module.def("version", &version);
  bind_errors();
  bind_arrow_stream(module);
  bind_config(module);
  bind_log(module);
  bind_assistant(module);

  nb::class_<Client> client(module, "Client");
  client.def(nb::init<const std::string&>(), nb::call_guard<nb::gil_scoped_release>());
  client.def(
      "topics",
      [](Client& self, std::optional<double> timeout) {
        return run_blocking(timeout, [&](Call& call) { return self.topics(call); });
      },
      nb::arg("timeout").none());
  client.def(
      "describe",
      [](Client& self, const std::string& topic, std::optional<double> timeout) {
        return run_blocking(timeout, [&](Call& call) { return self.describe(topic, call).dump(); });
      },
      nb::arg("topic"), nb::arg("timeout").none());
  bind_schemas(module);
  bind_read(module, client);
  bind_follow(module, client);
  bind_stretches(module, client);
  bind_watch(module, client);
  bind_objects(module);
  bind_tables(module);
  bind_write(client);
  bind_connections(module, client);
  bind_land(module, client);
}

}  // namespace
}  // namespace streammill::python

NB_MODULE(_core, module) { streammill::python::bind(module); }

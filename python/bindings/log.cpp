#include "base/log.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "bindings.h"

namespace streammill::python {

void bind_log(nb::module_& module) {
  module.def(
      "start_log",
      [](const std::optional<std::string>& name, std::optional<int> descriptor) {
        const LogFormat format = choose_log_format(name);
        start_log(format, descriptor);
        return std::string(name_of(format));
      },
      nb::arg("format").none(), nb::arg("descriptor").none());
  module.def("write_log", [](const std::string& level, const std::string& source, bool is_output,
                             const nb::bytes& message) {
    const LogEntry entry{.level = log_level_named(level).value(),
                         .source = source,
                         .is_output = is_output,
                         .message = {message.c_str(), message.size()}};
    const nb::gil_scoped_release released;
    write_log(entry);
  });
}

}  // namespace streammill::python

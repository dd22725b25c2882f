#include "assistant.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "assistant/tools.h"

namespace streammill::python {
namespace {

using assistant::Tools;
using Text = std::optional<std::string>;

/// Assistants commonly give up on a call after a minute.
constexpr double patience_seconds = 45;

template <class... Arguments>
auto blocking(auto* tool) {
  return [tool](Arguments... arguments) {
    return run_blocking(patience_seconds, [&](Call& call) { return tool(arguments..., call); });
  };
}

std::string query(Tools& tools, const std::string& profile, const std::string& sql,
                  std::int64_t messages, const Text& since, const Text& until) {
  const TimePoint now = wall_clock_now();
  const assistant::Scope scope{.messages = messages,
                               .since = to_time(since, "since", now),
                               .until = to_time(until, "until", now)};
  return run_blocking(patience_seconds,
                      [&](Call& call) { return tools.query(profile, sql, scope, call); });
}

}  // namespace

void bind_assistant(nb::module_& module) {
  using Name = const std::string&;
  nb::class_<Tools>(module, "AssistantTools")
      .def(nb::init<>())
      .def_static("profiles", blocking<>(Tools::profiles))
      .def_static("topics", blocking<Name, Name>(Tools::topics))
      .def_static("columns", blocking<Name, Name>(Tools::columns))
      .def_static("sample", blocking<Name, Name, std::int64_t>(Tools::sample))
      .def_static("code", blocking<Name, const Text&, Name>(Tools::code), nb::arg("profile"),
                  nb::arg("topic").none(), nb::arg("task"))
      .def("query", query, nb::arg("profile"), nb::arg("sql"), nb::arg("messages"),
           nb::arg("since").none(), nb::arg("until").none());
}

}  // namespace streammill::python

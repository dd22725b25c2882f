#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <cmath>
#include <exception>

#include "base/text.h"
#include "bindings.h"

namespace streammill::python {

Call::Options call_options(std::optional<double> timeout_seconds) {
  Call::Options options{.heartbeat = [] {
    const nb::gil_scoped_acquire held;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }};
  if (timeout_seconds) {
    constexpr double a_century = 3.2e9;
    const double seconds = std::isnan(*timeout_seconds) ? 0 : *timeout_seconds;
    options.timeout = std::chrono::ceil<Duration>(
        std::chrono::duration<double>(std::clamp(seconds, 0.0, a_century)));
  }
  return options;
}

nb::object to_exception(const Error& error) {
  const std::string message = is_utf8(error.what()) ? error.what() : printable(error.what());
  return nb::module_::import_("streammill.errors")
      .attr("_from_engine")(name_of(error.code()), std::string_view(message));
}

void raise(const nb::object& exception) {
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
}

void bind_errors() {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*unused*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const IncompleteRead& error) {
      const nb::object exception = to_exception(error);
      exception.attr("partial") = ArrowStream::of(error.partial());
      raise(exception);
    } catch (const Error& error) {
      raise(to_exception(error));
    }
  });
}

}  // namespace streammill::python

#pragma once

#include <arrow/type_fwd.h>
#include <nanobind/nanobind.h>

#include <memory>
#include <optional>
#include <utility>

#include "base/call.h"
#include "engine/client.h"

namespace streammill::python {

namespace nb = nanobind;

/// Arrow data that any library can take once, through the Arrow PyCapsule interface.
struct ArrowStream {
  static ArrowStream of(std::shared_ptr<arrow::Table> table);

  std::shared_ptr<arrow::RecordBatchReader> reader;
};

/// All the rows of a capsule's stream, which can be taken only once.
std::shared_ptr<arrow::Table> take_table(void* stream, Call& call);

/// An error begins with `argument`.
std::optional<TimePoint> to_time(const std::optional<std::string>& text, std::string_view argument,
                                 TimePoint now);

/// For work done without the GIL: lets Python handle signals meanwhile, so that Ctrl-C raises
/// KeyboardInterrupt through the engine.
Call::Options call_options(std::optional<double> timeout_seconds);

/// Runs `work(call)` without the GIL.
template <class Work>
auto run_blocking(std::optional<double> timeout_seconds, Work&& work) {
  Call call(call_options(timeout_seconds));
  const nb::gil_scoped_release released;
  return std::forward<Work>(work)(call);
}

/// `show` is borrowed, so that copies of the callback need no GIL.
ProgressCallback progress_callback(nb::handle show);

/// The instance of streammill.errors that stands for `error`.
nb::object to_exception(const Error& error);
void raise(const nb::object& exception);

void bind_arrow_stream(nb::module_& module);
void bind_config(nb::module_& module);
void bind_connections(nb::module_& module, nb::class_<Client>& client);
void bind_errors();
void bind_follow(nb::module_& module, nb::class_<Client>& client);
void bind_land(nb::module_& module, nb::class_<Client>& client);
void bind_log(nb::module_& module);
void bind_read(nb::module_& module, nb::class_<Client>& client);
void bind_objects(nb::module_& module);
void bind_schemas(nb::module_& module);
void bind_tables(nb::module_& module);
void bind_watch(nb::module_& module, nb::class_<Client>& client);
void bind_write(nb::class_<Client>& client);

}  // namespace streammill::python

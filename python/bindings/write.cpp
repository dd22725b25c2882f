#include <arrow/table.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include <exception>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "bindings.h"

namespace streammill::python {
namespace {

nb::list to_ranges(const std::vector<RowRange>& rows) {
  const nb::object range = nb::module_::import_("builtins").attr("range");
  nb::list ranges;
  for (const RowRange& each : rows) ranges.append(range(each.begin, each.end));
  return ranges;
}

/// KeyboardInterrupt stays what it is, and gets the same account.
nb::object exception_for(const IncompleteWrite& error) {
  try {
    std::rethrow_if_nested(error);
  } catch (const nb::python_error& interrupt) {
    const nb::object exception = nb::borrow(interrupt.value());
    exception.attr("add_note")(std::string(error.what()));
    return exception;
  } catch (const std::exception& other) {
    return to_exception({ErrorCode::incomplete_write, fmt("{}: {}", other.what(), error.what())});
  }
  return to_exception(error);
}

std::pair<std::string, std::string> write(Client& client, const nb::capsule& rows,
                                          const std::string& topic,
                                          const std::optional<std::string>& key, bool keep_metadata,
                                          const SchemaChoices& schemas,
                                          std::optional<double> timeout, nb::handle show_progress) {
  void* stream = rows.data("arrow_array_stream");
  const WriteOptions options{.topic = topic,
                             .encode = {.key = key, .keep_metadata = keep_metadata},
                             .schemas = schemas,
                             .on_progress = progress_callback(show_progress)};
  try {
    const WriteResult result = run_blocking(timeout, [&](Call& call) {
      return client.write(*take_table(stream, call), options, call);
    });
    return {to_document(topic, result).dump(), result.warning};
  } catch (const IncompleteWrite& error) {
    const nb::object exception = exception_for(error);
    exception.attr("messages_written") = error.account().written;
    exception.attr("not_written") = to_ranges(error.account().not_written);
    exception.attr("in_doubt") = to_ranges(error.account().in_doubt);
    raise(exception);
    throw nb::python_error();
  }
}

std::string create_topic(Client& client, const std::string& topic, std::optional<int> partitions,
                         std::optional<int> replication_factor,
                         std::optional<std::int64_t> retention_ms, std::optional<double> timeout) {
  const TopicRequest request{.name = topic,
                             .partitions = partitions,
                             .replication_factor = replication_factor,
                             .retention_ms = retention_ms};
  return run_blocking(timeout, [&](Call& call) {
    return to_document(topic, client.create_topic(request, call)).dump();
  });
}

}  // namespace

void bind_write(nb::class_<Client>& client) {
  client.def("write", write, nb::arg("rows"), nb::arg("topic"), nb::arg("key").none(),
             nb::arg("keep_metadata"), nb::arg("schemas"), nb::arg("timeout").none(),
             nb::arg("show_progress").none());
  client.def("create_topic", create_topic, nb::arg("topic"), nb::arg("partitions").none(),
             nb::arg("replication_factor").none(), nb::arg("retention_ms").none(),
             nb::arg("timeout").none());
  client.def("start_bootstrap", &Client::start_bootstrap);
}

}  // namespace streammill::python

#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <new>
#include <nlohmann/json.hpp>
#include <tuple>

#include "base/arrow_status.h"
#include "base/json.h"
#include "base/text.h"
#include "bindings.h"
#include "engine/replay_settings.h"
#include "land/spec.h"
#include "land/trial.h"

namespace streammill::python {
namespace {

using land::PipelineSpec;
using Tables = std::vector<std::shared_ptr<arrow::Table>>;
using Text = std::optional<std::string>;

/// What `parse` makes of a keyword's text. Its error begins with the keyword.
template <class Parse>
auto parsed(std::string_view keyword, const Text& text, const Parse& parse)
    -> std::optional<decltype(parse(*text))> {
  if (!text) return std::nullopt;
  try {
    return parse(*text);
  } catch (const Error& error) {
    throw Error(error.code(), fmt("{}: {}", keyword, error.what()));
  }
}

void make_spec(PipelineSpec* self, const ReadOptions& read, const std::vector<std::string>& tables,
               const Text& home, std::string_view cdc, const Text& max_lateness,
               const Text& max_age) {
  read.selection.validate();
  PipelineSpec spec{.topic = read.selection.topic,
                    .partitions = read.selection.chosen_partitions(),
                    .since = read.selection.since,
                    .decode = read.decode,
                    .cdc = land::parse_cdc(cdc),
                    .max_lateness = parsed("max_lateness", max_lateness, parse_duration),
                    .max_age = parsed("max_age", max_age, parse_duration)};
  for (const std::string& table : tables) {
    spec.tables.push_back(lake::TableName::parse(table, home ? *home : lake::default_namespace));
  }
  new (self) PipelineSpec(std::move(spec));
}

void set_rollover(PipelineSpec& spec, std::optional<double> seconds, const Text& bytes,
                  std::optional<std::int64_t> messages) {
  spec.rollover = {
      .age = call_options(seconds).timeout.value_or(spec.rollover.age),
      .bytes = parsed("rollover_bytes", bytes, parse_bytes).value_or(spec.rollover.bytes),
      .messages = messages};
}

void set_columns(PipelineSpec& spec, const nb::capsule& schema) {
  spec.columns =
      unwrap(arrow::ImportSchema(static_cast<ArrowSchema*>(schema.data("arrow_schema"))));
}

void set_replay(PipelineSpec& spec, const std::string& target, const GivenSchema& values,
                const GivenSchema& keys) {
  spec.replay_settings =
      replay_settings(target, spec.decode.format, spec.decode.key_format, values, keys);
}

std::vector<std::string> table_names(const PipelineSpec& spec) {
  std::vector<std::string> names;
  names.reserve(spec.tables.size());
  for (const lake::TableName& table : spec.tables) names.push_back(table.text());
  return names;
}

std::shared_ptr<arrow::Table> import_table(nb::handle output) {
  if (output.is_none()) return nullptr;
  const auto capsule = nb::cast<nb::capsule>(output.attr("__arrow_c_stream__")());
  auto* stream = static_cast<ArrowArrayStream*>(capsule.data("arrow_array_stream"));
  return unwrap(unwrap(arrow::ImportRecordBatchReader(stream))->ToTable());
}

/// `apply` gives an Arrow table or None for each output, or else the text of a traceback. It is
/// borrowed, so that copies of the spec need no GIL.
void set_function(PipelineSpec& spec, nb::handle apply) {
  spec.function = [apply](const std::shared_ptr<arrow::Table>& rows) {
    const nb::gil_scoped_acquire held;
    const nb::object result = apply(ArrowStream::of(rows));
    if (nb::isinstance<nb::str>(result)) throw land::FunctionFailed(nb::cast<std::string>(result));
    Tables tables;
    for (const nb::handle output : result) tables.push_back(import_table(output));
    return tables;
  };
}

std::string as_unicode(const std::string& text) { return is_utf8(text) ? text : printable(text); }

std::string document_of(const land::Status& status) { return json_text_of(status.to_json()); }

/// `owner` has the methods of streammill._landing.Owner.
std::string run_pipeline(Client& client, const PipelineSpec& spec, nb::handle owner,
                         std::optional<double> timeout) {
  std::stop_source finish;
  Call::Options options = call_options(timeout);
  options.heartbeat = [&, handle_signals = std::move(options.heartbeat)] {
    const nb::gil_scoped_acquire held;
    handle_signals();
    if (nb::cast<bool>(owner.attr("wants_finish")())) finish.request_stop();
  };
  const auto report = [owner](const land::Status& status) {
    const nb::gil_scoped_acquire held;
    owner.attr("report")(document_of(status), as_unicode(status.text()));
  };
  const auto warn = [owner](const std::string& warning) {
    const nb::gil_scoped_acquire held;
    owner.attr("warn")(as_unicode(warning));
  };
  const land::Controls controls{.finish = finish.get_token(), .report = report, .warn = warn};
  Call call(std::move(options));
  const nb::gil_scoped_release released;
  return document_of(client.land(spec, controls, call));
}

using Blob = std::optional<nb::bytes>;
/// In the order of TrialMessage's members.
using GivenMessage = std::tuple<Blob, bool, Blob, std::vector<std::tuple<std::string, Blob>>,
                                std::int64_t, PartitionId>;

std::optional<std::string_view> view_of(const Blob& blob) {
  if (!blob) return std::nullopt;
  return std::string_view(blob->c_str(), blob->size());
}

nb::tuple decode_given(const PipelineSpec& spec, const std::vector<GivenMessage>& given) {
  std::vector<land::TrialMessage> messages;
  messages.reserve(given.size());
  for (const auto& [value, is_record, key, headers, timestamp_ms, partition] : given) {
    messages.push_back({.value = view_of(value),
                        .is_record = is_record,
                        .key = view_of(key),
                        .timestamp_ms = timestamp_ms,
                        .partition = partition});
    for (const auto& [name, content] : headers) {
      messages.back().headers.push_back({.name = name, .value = view_of(content)});
    }
  }
  const land::Trial trial = run_blocking(
      std::nullopt, [&](Call& call) { return land::decode_trial(spec, messages, call); });
  nb::dict reasons;
  for (const auto& [number, reason] : trial.rejections) {
    reasons[nb::int_(number)] = as_unicode(reason);
  }
  return nb::make_tuple(trial.rows ? nb::cast(ArrowStream::of(trial.rows)) : nb::none(), reasons,
                        trial.warnings);
}

}  // namespace

void bind_land(nb::module_& module, nb::class_<Client>& client) {
  nb::class_<PipelineSpec>(module, "PipelineSpec")
      .def("__init__", make_spec, nb::arg("read"), nb::arg("tables"), nb::arg("home").none(),
           nb::arg("cdc"), nb::arg("max_lateness").none(), nb::arg("max_age").none())
      .def_rw("until_end", &PipelineSpec::until_end)
      .def_rw("replaces", &PipelineSpec::replaces)
      .def_rw("primary_key", &PipelineSpec::primary_key)
      .def_rw("unavailable_value", &PipelineSpec::unavailable_value)
      .def_rw("partition_by", &PipelineSpec::partition_by)
      .def_rw("event_time", &PipelineSpec::event_time)
      .def_rw("skips_gaps", &PipelineSpec::skips_gaps)
      .def_rw("rebuilds", &PipelineSpec::rebuilds)
      .def_rw("max_reject_share", &PipelineSpec::max_reject_share)
      .def_rw("group_id", &PipelineSpec::group_id)
      .def("set_rollover", set_rollover, nb::arg("seconds").none(), nb::arg("size").none(),
           nb::arg("messages").none())
      .def("set_columns", set_columns)
      .def("set_function", set_function, nb::keep_alive<1, 2>())
      .def("set_replay", set_replay)
      .def("tables", table_names)
      .def("validate", &PipelineSpec::validate)
      .def("decode", decode_given);
  client.def("land", run_pipeline, nb::arg("spec"), nb::arg("owner"), nb::arg("timeout").none());
}

}  // namespace streammill::python

#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <mutex>
#include <nlohmann/json.hpp>
#include <tuple>

#include "base/arrow_status.h"
#include "base/bytes.h"
#include "base/text.h"
#include "bindings.h"
#include "engine/lake_access.h"
#include "lake/compact.h"
#include "lake/describe.h"
#include "lake/get.h"
#include "lake/purge.h"
#include "lake/read.h"
#include "lake/retype.h"
#include "lake/rewind.h"
#include "lake/vacuum.h"
#include "lake/write.h"

namespace streammill::python {
namespace {

using Text = std::optional<std::string>;
using Texts = std::optional<std::vector<std::string>>;
using Number = std::optional<std::int64_t>;
using Timeout = std::optional<double>;

/// Whichever table has a name. It keeps that table's cache from call to call.
class NamedTable {
 public:
  explicit NamedTable(const std::string& name)
      : lake_(open_lake()), name_(lake::TableName::parse(name)) {}

  [[nodiscard]] std::string name() const { return name_.text(); }

  /// Runs `work(table, call)` on the table as it is now, without the GIL.
  template <class Work>
  auto with(Timeout timeout, const Work& work) {
    return run_blocking(timeout, [&](Call& call) {
      // A second thread does without the cache rather than wait.
      const std::unique_lock lock(mutex_, std::try_to_lock);
      std::optional<lake::Table> own;
      return work(current(lock ? kept_ : own, call), call);
    });
  }

 private:
  lake::Table& current(std::optional<lake::Table>& table, Call& call) const {
    try {
      if (table) table->refresh(call);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::table_not_found) throw;
      table.reset();
    }
    if (!table) table = lake::Table::open(lake_, name_, call);
    return *table;
  }

  lake::Lake lake_;
  lake::TableName name_;
  std::mutex mutex_;
  std::optional<lake::Table> kept_;
};

lake::VersionChoice choice_of(Number version, const Text& time) {
  return {.number = version, .time = to_time(time, "time", wall_clock_now())};
}

std::optional<std::size_t> bytes_of(const Text& size) {
  return size ? std::optional(parse_bytes(*size)) : std::nullopt;
}

ArrowStream read(NamedTable& self, const Texts& columns, const Text& filter, Number version,
                 const Text& time, Number limit, const Text& max_memory, Timeout timeout) {
  const lake::TableRead options{.columns = columns,
                                .filter = filter,
                                .version = choice_of(version, time),
                                .limit = limit,
                                .max_memory_bytes = bytes_of(max_memory)};
  return ArrowStream::of(self.with(
      timeout, [&](lake::Table& table, Call& call) { return read_table(table, options, call); }));
}

ArrowStream no_rows(NamedTable& self) {
  return ArrowStream::of(self.with({}, [](const lake::Table& table, Call& /*call*/) {
    return unwrap(arrow::Table::MakeEmpty(lake::without_ids(*table.metadata().schema().columns)));
  }));
}

/// `rows_for` takes the names of the key's columns, and gives a stream of the key.
std::optional<ArrowStream> get(NamedTable& self, nb::handle rows_for, Number version,
                               const Text& time, Timeout timeout) {
  const lake::VersionChoice choice = choice_of(version, time);
  const auto row = self.with(timeout, [&](lake::Table& table, Call& call) {
    const std::vector<std::string> names = require_key(table);
    std::shared_ptr<arrow::RecordBatch> key;
    {
      const nb::gil_scoped_acquire held;
      const auto rows = nb::cast<nb::capsule>(rows_for(names));
      key = unwrap(take_table(rows.data("arrow_array_stream"), call)->CombineChunksToBatch());
    }
    const Number snapshot =
        choice.is_current() ? Number() : find_version(table, choice).snapshot->id;
    return lake::get(table, *key, snapshot, call);
  });
  if (!row) return std::nullopt;
  return ArrowStream{unwrap(arrow::RecordBatchReader::Make({lake::without_ids(*row)}))};
}

std::string versions(NamedTable& self) {
  return self.with(
      {}, [](const lake::Table& table, Call& /*call*/) { return describe_versions(table).dump(); });
}

std::string describe(NamedTable& self) {
  return self.with(
      {}, [](lake::Table& table, Call& call) { return lake::describe(table, call).dump(); });
}

std::pair<std::int64_t, std::int64_t> compact(NamedTable& self) {
  const lake::Compacted done = self.with({}, lake::compact);
  return {done.files_before, done.files_after};
}

std::tuple<std::vector<std::string>, std::int64_t, std::int64_t, std::int64_t> vacuum(
    NamedTable& self, const std::string& older_than, bool dry_run, bool foreign) {
  const lake::VacuumOptions options{
      .older_than = parse_duration(older_than), .dry_run = dry_run, .takes_foreign = foreign};
  const lake::Vacuumed done = self.with(
      {}, [&](lake::Table& table, Call& call) { return lake::vacuum(table, options, call); });
  std::vector<std::string> files;
  files.reserve(done.orphans.size());
  for (const lake::StoredFile& file : done.orphans) files.push_back(printable(file.location));
  return {files, done.bytes(), done.too_young, done.foreign};
}

void retype(NamedTable& self, const std::string& column, const std::string& type) {
  self.with({}, [&](lake::Table& table, Call& call) { lake::retype(table, column, type, call); });
}

std::int64_t rewind(NamedTable& self, Number version, const Text& time) {
  const lake::VersionChoice choice = choice_of(version, time);
  return self.with({}, [&](lake::Table& table, Call& call) {
    return lake::rewind(table, find_version(table, choice).snapshot->id, call).sequence;
  });
}

std::vector<std::string> table_names(Timeout timeout) {
  return run_blocking(timeout, [](Call& call) {
    std::vector<std::string> names;
    for (const auto& name : open_lake().catalog->tables(call)) names.push_back(name.text());
    return names;
  });
}

ArrowStream query(const std::string& statement, const Text& max_memory, Timeout timeout) {
  return ArrowStream::of(run_blocking(timeout, [&](Call& call) {
    return query_tables(open_lake(), statement, bytes_of(max_memory), call);
  }));
}

std::tuple<std::string, std::int64_t, Number, std::vector<std::string>> write(
    const nb::capsule& rows, const std::string& table, bool overwrite, const Texts& partition_by,
    const Text& max_age, const Text& event_time) {
  void* stream = rows.data("arrow_array_stream");
  const lake::TableName name = lake::TableName::parse(table);
  const lake::TableWrite options{
      .overwrite = overwrite,
      .partition_by = partition_by,
      .max_age = max_age ? std::optional(parse_duration(*max_age)) : std::nullopt,
      .event_time = event_time};
  lake::TableWritten written = run_blocking({}, [&](Call& call) {
    return write_table(open_lake(), name, *take_table(stream, call), options, call);
  });
  return {name.text(), written.rows, written.version, std::move(written.warnings)};
}

}  // namespace

void bind_tables(nb::module_& module) {
  const auto version = nb::arg("version").none();
  const auto time = nb::arg("time").none();
  const auto max_memory = nb::arg("max_memory").none();
  const auto timeout = nb::arg("timeout").none();
  nb::class_<NamedTable>(module, "Table")
      .def(nb::init<const std::string&>(), nb::call_guard<nb::gil_scoped_release>())
      .def("name", &NamedTable::name)
      .def("no_rows", no_rows)
      .def("read", read, nb::arg("columns").none(), nb::arg("filter").none(), version, time,
           nb::arg("limit").none(), max_memory, timeout)
      .def("get", get, nb::arg("rows_for"), version, time, timeout)
      .def("versions", versions)
      .def("describe", describe)
      .def("compact", compact)
      .def("vacuum", vacuum)
      .def("retype", retype)
      .def("rewind", rewind, version, time)
      .def("drop", [](NamedTable& self) { return self.with({}, lake::purge); });
  module.def("table_names", table_names, timeout);
  module.def("query_tables", query, nb::arg("statement"), max_memory, timeout);
  module.def("write_table", write, nb::arg("rows"), nb::arg("table"), nb::arg("overwrite"),
             nb::arg("partition_by").none(), nb::arg("max_age").none(),
             nb::arg("event_time").none());
}

}  // namespace streammill::python

#include "lake/write.h"

#include <arrow/record_batch.h>
#include <arrow/table.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "lake/commit.h"
#include "lake/data_files.h"
#include "lake/fitting/frame.h"
#include "lake/fitting/members.h"
#include "lake/maintenance.h"
#include "lake/retry.h"
#include "lake/retype.h"

namespace streammill::lake {
namespace {

[[noreturn]] void refuse(const std::string& message) {
  throw Error(ErrorCode::invalid_argument, message + " Nothing was written.");
}

void require_unkeyed(const Table& table) {
  const std::string cdc = table.metadata().property(property::cdc);
  if (cdc.empty() || cdc == "append") return;
  refuse(
      fmt("the table {} has one row for each key, which its pipeline keeps in step with a topic "
          "(cdc is {}). Send the rows to that topic, or write to another table.",
          in_quotes(table.name().text()), in_quotes(cdc)));
}

void require_partitioning(const Table& table, const std::vector<std::string>& wanted) {
  const Schema& schema = table.metadata().schema();
  const auto terms = table.metadata().spec(table.metadata().default_spec_id).terms(schema);
  if (PartitionSpec::parse(wanted, schema).terms(schema) == terms) return;
  refuse(
      fmt("the table {} is {}, which cannot change. Leave out partition_by, or write to a new "
          "table.",
          in_quotes(table.name().text()),
          terms.empty() ? "not partitioned" : "partitioned by " + printable(join(terms, ", "))));
}

/// Those that differ from the `current` ones.
Properties properties_for(const TableWrite& options, const Schema& schema,
                          const Properties& current) {
  Properties wanted;
  if (!options.max_age && !options.event_time) return wanted;
  const auto kept = current.find(property::event_time);
  const std::string time = options.event_time.value_or(
      kept != current.end() ? kept->second : std::string(meta::timestamp));
  if (kept != current.end() && kept->second != time) {
    refuse(fmt("the table's event time is {}. Leave out event_time.", in_quotes(kept->second)));
  }
  const FieldPointer column = schema.columns->GetFieldByName(time);
  const auto type = column ? column->type()->id() : arrow::Type::NA;
  if (type != arrow::Type::TIMESTAMP && type != arrow::Type::DATE32) {
    refuse(
        fmt("the table has no column {} of timestamps or dates to tell a row's age by. Name one "
            "with event_time.",
            in_quotes(time)));
  }
  if (options.event_time) wanted.emplace(property::event_time, time);
  if (options.max_age) {
    if (options.max_age->count() <= 0) refuse("max_age must be more than 0.");
    wanted.emplace(property::max_age_ms, std::to_string(options.max_age->count()));
  }
  std::erase_if(wanted, [&](const auto& each) { return std::ranges::count(current, each) > 0; });
  return wanted;
}

FieldPointer with_doubles(const FieldPointer& field, std::span<const FieldId> ids) {
  if (std::ranges::count(ids, id_of(*field)) > 0) return field->WithType(arrow::float64());
  arrow::FieldVector parts = nested_fields(*field->type());
  for (FieldPointer& part : parts) part = with_doubles(part, ids);
  return fitting::with_parts(field, parts);
}

/// Widening is a commit of its own, so it waits until all the rows are known to fit afterwards.
void widen(Table& table, const Schema& schema, std::span<const FieldId> ids, RowBatches rows,
           Call& call) {
  arrow::FieldVector columns = schema.columns->fields();
  for (FieldPointer& column : columns) column = with_doubles(column, ids);
  fitting::fit_all(rows, {.columns = arrow::schema(columns)});
  for (const auto& [id, reason] : widen_to_double(table, ids, call)) {
    refuse(fmt("the frame has fractions in {}, a column of integers that cannot be widened: {}",
               in_quotes(schema.path_of(id)), reason));
  }
}

void warn_of_untyped(const arrow::Schema& frame, const Schema& schema, std::set<std::string> paths,
                     TableWritten& written) {
  const fitting::Members members(schema.columns->fields());
  for (const FieldPointer& field : frame.fields()) {
    if (!members.find(*field)) paths.insert(field->name());
  }
  if (paths.empty()) return;
  std::vector<std::string> names;
  names.reserve(paths.size());
  for (const std::string& path : paths) {
    names.push_back((schema.find(path) ? "a field within " : "") + in_quotes(path));
  }
  written.warnings.push_back(
      fmt("The table got no column for {}, as nulls, [] and {{}} alone show no type. These rows "
          "will have null there once it gets one.",
          join(names, ", ")));
}

void warn_of_small_files(std::int64_t files, TableWritten& written) {
  constexpr std::int64_t many_files = 500;
  constexpr std::int64_t few_rows = 100;
  if (files < many_files || written.rows / files >= few_rows) return;
  written.warnings.push_back(
      fmt("The table's partitions split {} into {}, which will be slow to read. Make a table with "
          "fewer, as by day(COLUMN) or bucket(16, COLUMN).",
          counted(written.rows, "row"), counted(files, "file")));
}

/// Throws commit_conflict if the table's schema has changed, even by its own widening.
TableWritten attempt(Table& table, RowBatches given, const TableWrite& options, Call& call) {
  table.require_writable();
  require_unkeyed(table);
  if (options.partition_by) require_partitioning(table, *options.partition_by);
  const MetadataPointer base = table.shared_metadata();
  const Schema& current = base->schema();
  const auto rows =
      fitting::named_for(current, given, !options.overwrite && !base->snapshots.empty());
  const Metadata start = options.overwrite ? fitting::emptied_for(*base, rows) : *base;
  const Evolution evolution = evolve(start, rows);
  Schema schema = evolution.schema.value_or(start.schema());
  if (options.overwrite) schema = fitting::ordered_like(schema, *rows.front()->schema());
  const Properties properties = properties_for(options, schema, base->properties);
  if (!options.overwrite && !evolution.meet_fractions.empty()) {
    widen(table, schema, evolution.meet_fractions, rows, call);
    throw table_changed(table.name());
  }
  const auto fitted = fitting::fit_all(rows, schema);

  Commit change{.base_schema_id = current.id, .removes_all = options.overwrite};
  if (schema.columns->fields() != current.columns->fields()) {
    schema.id = base->next_schema_id();
    change.schema = schema;
  }
  TableWritten written{.rows = fitted.rows->num_rows()};
  if (written.rows == 0 && !change.schema && properties.empty() &&
      (!options.overwrite || base->head() == nullptr)) {
    return written;
  }
  if (written.rows > 0) {
    change.added = write_rows(table, schema, *fitted.rows, call);
    warn_of_untyped(*rows.front()->schema(), schema, fitted.left_out, written);
    warn_of_small_files(std::ssize(change.added), written);
  }
  change.prepare = [&](const Table& latest, Update& update) {
    require_unkeyed(latest);
    update.set_properties.insert(properties.begin(), properties.end());
  };
  const SnapshotId id = commit(table, change, call);
  if (const Snapshot* snapshot = table.metadata().snapshot(id))
    written.version = snapshot->sequence;
  return written;
}

/// Nothing for a frame with neither rows nor columns.
std::optional<Table> create_for(const Lake& lake, const TableName& name, RowBatches rows,
                                const TableWrite& options, Call& call) {
  Definition definition{.schema = schema_for(rows)};
  fitting::fit_all(rows, definition.schema);
  if (definition.schema.columns->num_fields() == 0) {
    if (rows.front()->num_rows() == 0) return std::nullopt;
    refuse("no column of the frame shows a type, as all hold only nulls, [] or {}. Cast one.");
  }
  if (options.partition_by) {
    definition.spec = PartitionSpec::parse(*options.partition_by, definition.schema);
  }
  definition.properties = properties_for(options, definition.schema, {});
  return Table::create(lake, name, definition, call);
}

}  // namespace

TableWritten write_table(const Lake& lake, const TableName& name, const arrow::Table& frame,
                         const TableWrite& options, Call& call) {
  constexpr int most_attempts = 10;
  const arrow::RecordBatchVector rows = fitting::batches_of(frame);
  std::optional<Table> table = Table::find(lake, name, call);
  if (!table) table = create_for(lake, name, rows, options, call);
  if (!table) return {.warnings = {"The frame has no columns of any type, so no table was made."}};

  TableWritten written = retry_conflicts(*table, most_attempts, call,
                                         [&] { return attempt(*table, rows, options, call); });
  try {
    Maintenance().finish(*table, call);
  } catch (const Error& error) {
    written.warnings.push_back(
        fmt("The rows are written, but the table's maintenance failed: {}", error.what()));
  }
  return written;
}

}  // namespace streammill::lake

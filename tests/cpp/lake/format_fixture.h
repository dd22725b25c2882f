#pragma once

#include <arrow/array/array_primitive.h>
#include <arrow/json/from_string.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>

#include <string>
#include <vector>

#include "base/arrow_status.h"
#include "lake/commit.h"
#include "lake/data_files.h"
#include "lake/file_writer.h"
#include "lake/scan.h"
#include "support/matchers.h"
#include "support/memory_lake.h"

namespace streammill::lake {

inline Schema numbered_schema(arrow::FieldVector fields) {
  FieldId last = 0;
  for (auto& field : fields) field = with_new_ids(field, last);
  return {.columns = arrow::schema(fields)};
}

/// From a JSON list of rows, each a list of values.
inline std::shared_ptr<arrow::Table> rows_from_json(const Schema& schema, const std::string& json) {
  const auto rows =
      unwrap(arrow::json::ArrayFromJSONString(arrow::struct_(schema.columns->fields()), json));
  return unwrap(
      arrow::Table::FromRecordBatches({unwrap(arrow::RecordBatch::FromStructArray(rows))}));
}

/// Tables whose first column is a long.
class FormatTest : public testing::Test {
 protected:
  using Ids = std::vector<std::int64_t>;

  Table create(const arrow::FieldVector& fields, const std::vector<std::string>& partitions = {},
               const Properties& properties = {}) {
    const Schema schema = numbered_schema(fields);
    return Table::create(memory.lake, name,
                         {schema, PartitionSpec::parse(partitions, schema), properties}, call);
  }

  /// With nothing cached.
  Table reopen() { return Table::open(memory.lake, name, call); }

  std::vector<DataFile> write(const Table& table, const std::string& json) {
    const Schema& schema = table.metadata().schema();
    return write_rows(table, schema, *rows_from_json(schema, json), call);
  }

  SnapshotId append(Table& table, const std::string& json) {
    return commit(
        table, {.base_schema_id = table.metadata().current_schema_id, .added = write(table, json)},
        call);
  }

  std::shared_ptr<arrow::Table> read_back(std::shared_ptr<arrow::Schema> columns = nullptr) {
    Table table = reopen();
    if (!columns) columns = table.metadata().schema().columns;
    arrow::RecordBatchVector batches;
    for (const FileTask& task : plan_scan(table, table.metadata().head(), nullptr, call)) {
      FileReader reader(table, task, columns, call);
      while (const auto batch = reader.next(call).batch) {
        check(batch->ValidateFull());
        batches.push_back(batch);
      }
    }
    return unwrap(arrow::Table::FromRecordBatches(columns, batches));
  }

  static Ids ids_in(const arrow::Table& rows) {
    Ids all;
    for (const auto& chunk : rows.column(0)->chunks()) {
      for (const auto id : static_cast<const arrow::Int64Array&>(*chunk)) all.push_back(*id);
    }
    return all;
  }
  Ids ids() { return ids_in(*read_back()); }

  MemoryLake memory;
  TableName name = TableName::parse("orders");
  Call call;
};

}  // namespace streammill::lake

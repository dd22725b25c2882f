#include "lake/query/sql_table.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <optional>
#include <utility>

#include "base/text.h"
#include "codec/typed/conform.h"
#include "lake/query/skipping.h"
#include "schema/join.h"

namespace streammill::lake {

class SqlTable::Pass {
 public:
  Pass(SqlTable& table, std::vector<int> columns) : table_(&table), columns_(std::move(columns)) {
    const arrow::Schema& all = *table.version_.schema->columns;
    arrow::FieldVector stored;
    arrow::FieldVector given;
    for (const int column : columns_) {
      if (column < all.num_fields()) stored.push_back(all.field(column));
      given.push_back(table.schema_->field(column));
    }
    stored_ = arrow::schema(stored);
    given_ = arrow::schema(given);
  }

  std::shared_ptr<arrow::RecordBatch> next() {
    Call& call = *table_->call_;
    for (; task_ < table_->tasks_.size(); ++task_, reader_.reset()) {
      call.check();
      if (!reader_) reader_.emplace(*table_->table_, table_->tasks_[task_], stored_, call);
      const FileReader::Rows rows = reader_->next(call);
      if (rows.batch) return converted(rows);
    }
    return nullptr;
  }

 private:
  [[nodiscard]] std::shared_ptr<arrow::RecordBatch> converted(const FileReader::Rows& rows) const {
    const std::int64_t count = rows.batch->num_rows();
    std::vector<ArrayData> arrays;
    int next_stored = 0;
    for (const int column : columns_) {
      if (column < table_->version_.schema->columns->num_fields()) {
        const FieldPointer& field = stored_->field(next_stored);
        const ArrayData values = conform(rows.batch->column_data(next_stored++), *field,
                                         *for_sql(field), Bytes::unlimited().budget());
        arrays.push_back(renamed(values, table_->schema_->field(column)->type()));
        continue;
      }
      std::vector<std::int64_t> numbers = rows.positions;
      for (std::int64_t& number : numbers) {
        number += static_cast<std::int64_t>(task_ << position_bits);
      }
      arrays.push_back(arrow::ArrayData::Make(
          arrow::int64(), count, {nullptr, arrow::Buffer::FromVector(std::move(numbers))}));
    }
    return arrow::RecordBatch::Make(given_, count, std::move(arrays));
  }

  SqlTable* table_;
  std::vector<int> columns_;
  std::shared_ptr<arrow::Schema> stored_;
  std::shared_ptr<arrow::Schema> given_;
  std::size_t task_ = 0;
  std::optional<FileReader> reader_;
};

SqlTable::SqlTable(Table& table, Version version, bool numbers_rows, Call& call)
    : table_(&table), version_(std::move(version)), call_(&call) {
  arrow::FieldVector fields;
  for (const auto& field : version_.schema->columns->fields()) fields.push_back(for_sql(field));
  if (numbers_rows) fields.push_back(arrow::field(std::string(row_column), arrow::int64()));
  if (fields.empty()) {
    throw Error(ErrorCode::invalid_query,
                fmt("the table {} has no columns yet. Write some rows to it first.",
                    in_quotes(table.name().text())));
  }
  schema_ =
      arrow::schema(with_distinct_names(arrow::struct_(fields), {.ignore_case = true})->fields());
}

sql::Input SqlTable::input() {
  return {.schema = schema_,
          .open_columns = [this](const std::vector<int>& columns) -> sql::Batches {
            return [pass = std::make_shared<Pass>(*this, columns)] { return pass->next(); };
          }};
}

void SqlTable::plan(const sql::Condition& condition) {
  tasks_ = plan_scan(*table_, version_.snapshot,
                     file_filter(condition, *version_.schema, version_.metadata->specs), *call_);
}

}  // namespace streammill::lake

#include "lake/read.h"

#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <array>
#include <list>
#include <utility>

#include "base/arrow_status.h"
#include "base/bytes.h"
#include "base/text.h"
#include "codec/json/encoder.h"
#include "codec/typed/conform.h"
#include "lake/query/sql_table.h"
#include "schema/join.h"
#include "sql/outline.h"
#include "sql/table_uses.h"

namespace streammill::lake {
namespace {

FieldPointer bare(const FieldPointer& field) {
  FieldPointer result = field->RemoveMetadata();
  if (is_uuid(*field)) result = uuid_field(field->name());
  if (has_json_marker(*field)) result = json_text_field(field->name(), field->type());
  arrow::FieldVector parts = nested_fields(*field->type());
  for (FieldPointer& part : parts) part = bare(part);
  if (!parts.empty()) result = result->WithType(with_nested_fields(*field->type(), parts));
  return result->WithNullable(field->nullable());
}

std::shared_ptr<arrow::RecordBatch> as_columns(const arrow::RecordBatch& rows,
                                               const std::shared_ptr<arrow::Schema>& columns) {
  std::vector<ArrayData> arrays = rows.column_data();
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    arrays[i] = renamed(arrays[i], columns->fields()[i]->type());
  }
  return arrow::RecordBatch::Make(columns, rows.num_rows(), std::move(arrays));
}

Budget budget_of(std::optional<std::size_t> limit) {
  return std::make_shared<MemoryBudget>(limit.value_or(MemoryBudget::default_limit()));
}

void check_time(Call& call) {
  call.check();
  if (!call.expired()) return;
  throw Error(ErrorCode::timeout,
              fmt("the timeout passed after {}, with the table still being read. Raise timeout, or "
                  "ask for less.",
                  format_duration(call.elapsed())));
}

std::shared_ptr<arrow::Schema> chosen(const Table& table, const Schema& schema,
                                      const std::optional<std::vector<std::string>>& names) {
  if (!names) return schema.columns;
  arrow::FieldVector fields;
  for (const std::string& name : *names) {
    const FieldPointer field = schema.columns->GetFieldByName(name);
    if (!field) {
      throw Error(ErrorCode::invalid_argument,
                  fmt("the table {} has no column {}.{}", in_quotes(table.name().text()),
                      in_quotes(name), did_you_mean(name, schema.columns->field_names())));
    }
    if (std::ranges::find(fields, field) == fields.end()) fields.push_back(field);
  }
  return arrow::schema(fields);
}

/// Gathers a read's rows, within its limits.
class Result {
 public:
  Result(const arrow::Schema& columns, std::int64_t limit, Budget budget)
      : columns_(without_ids(columns)), room_(limit), budget_(std::move(budget)) {}

  [[nodiscard]] bool full() const { return room_ == 0; }

  void add(const arrow::RecordBatch& rows, Call& call) {
    check_time(call);
    bytes_ += static_cast<std::size_t>(arrow::util::TotalBufferSize(rows));
    if (bytes_ > budget_->limit()) {
      throw Error(ErrorCode::limit_exceeded,
                  fmt("this needs more than its memory limit of {}. Ask for less with columns, "
                      "filter or limit, sum the rows up with SQL, or raise max_memory.",
                      format_bytes(budget_->limit())));
    }
    batches_.push_back(as_columns(rows, columns_)->Slice(0, std::min(room_, rows.num_rows())));
    room_ -= batches_.back()->num_rows();
  }

  std::shared_ptr<arrow::Table> finish() {
    return unwrap(arrow::Table::FromRecordBatches(columns_, batches_));
  }

 private:
  std::shared_ptr<arrow::Schema> columns_;
  std::int64_t room_;
  Budget budget_;
  std::size_t bytes_ = 0;
  arrow::RecordBatchVector batches_;
};

/// The rows that meet a condition, by SqlTable::row_column, ascending. Only their numbers pass
/// through SQL, so that their values keep the table's own types.
std::vector<std::int64_t> matches(SqlTable& rows, const std::string& name, const TableRead& options,
                                  const Budget& budget, Call& call) {
  sql::Database database(budget);
  sql::outline_condition(database, *options.filter, call);
  // On a line of its own, so that an error points into what the user wrote.
  const std::string statement = fmt(
      "SELECT {} FROM {} WHERE\n{}{}", sql::identifier(SqlTable::row_column), sql::identifier(name),
      sql::parenthesised(*options.filter), options.limit ? fmt(" LIMIT {}", *options.limit) : "");
  sql::Condition condition = sql::parse_table_query(database, statement, call).tables[0].condition;
  database.set_table(name, rows.input(), call);
  sql::begin_with_times(database, std::array{&condition}, call);
  rows.plan(condition);
  const auto found = database.run(statement, call);
  std::vector<std::int64_t> numbers;
  for (const auto& chunk : found->column(0)->chunks()) {
    const auto* values = chunk->data()->GetValues<std::int64_t>(1);
    numbers.insert(numbers.end(), values, values + chunk->length());
  }
  std::ranges::sort(numbers);
  return numbers;
}

void take_rows(Table& table, const FileTask& task, std::span<const std::int64_t> positions,
               const std::shared_ptr<arrow::Schema>& columns, Result& result, Call& call) {
  constexpr std::size_t most_at_once = 256 * 1024;
  FileReader reader(table, {.data = task.data}, columns, call);
  for (std::size_t at = 0; at < positions.size(); at += most_at_once) {
    const auto some = positions.subspan(at, std::min(most_at_once, positions.size() - at));
    arrow::TableBatchReader batches(reader.take(some, call));
    while (const auto batch = unwrap(batches.Next())) result.add(*batch, call);
  }
}

}  // namespace

std::shared_ptr<arrow::Schema> without_ids(const arrow::Schema& columns) {
  arrow::FieldVector fields = columns.fields();
  for (FieldPointer& field : fields) field = bare(field);
  return arrow::schema(fields);
}

std::shared_ptr<arrow::RecordBatch> without_ids(const arrow::RecordBatch& rows) {
  return as_columns(rows, without_ids(*rows.schema()));
}

std::shared_ptr<arrow::Table> read_table(Table& table, const TableRead& options, Call& call) {
  if (options.limit.value_or(0) < 0) {
    throw Error(ErrorCode::invalid_argument,
                fmt("limit is {}, but must be 0 or more.", *options.limit));
  }
  const Version version = find_version(table, options.version);
  const auto columns = chosen(table, *version.schema, options.columns);
  const Budget budget = budget_of(options.max_memory_bytes);
  Result result(*columns, options.limit.value_or(INT64_MAX), budget);
  if (!options.filter) {
    for (const FileTask& task : plan_scan(table, version.snapshot, nullptr, call)) {
      if (result.full()) break;
      FileReader reader(table, task, columns, call);
      while (const auto batch = result.full() ? nullptr : reader.next(call).batch) {
        result.add(*batch, call);
      }
    }
    return result.finish();
  }
  SqlTable rows(table, version, true, call);
  std::vector<std::int64_t> numbers = matches(rows, table.name().name, options, budget, call);
  for (auto first = numbers.begin(); first != numbers.end();) {
    constexpr std::int64_t file_span = std::int64_t{1} << SqlTable::position_bits;
    const std::int64_t task = *first / file_span;
    const auto last = std::lower_bound(first, numbers.end(), (task + 1) * file_span);
    std::for_each(first, last, [](std::int64_t& number) { number %= file_span; });
    take_rows(table, rows.tasks()[static_cast<std::size_t>(task)], {first, last}, columns, result,
              call);
    first = last;
  }
  return result.finish();
}

std::shared_ptr<arrow::Table> query_tables(const Lake& lake, const std::string& statement,
                                           std::optional<std::size_t> max_memory_bytes,
                                           Call& call) {
  // Both before the database, whose passes refer to them.
  std::map<TableName, Table> tables;
  std::list<SqlTable> inputs;
  sql::Database database(budget_of(max_memory_bytes));
  sql::TableQuery query = sql::parse_table_query(database, statement, call);
  std::vector<sql::Condition*> conditions;
  sql::Spellings spellings;
  for (sql::TableUse& use : query.tables) {
    sql::check_not_reserved(use.parts);
    const TableName name = TableName::parse(join(use.parts, "."));
    if (!tables.contains(name)) {
      auto table = use.defined_in_query ? Table::find(lake, name, call)
                                        : std::optional(Table::open(lake, name, call));
      if (!table) continue;
      tables.emplace(name, std::move(*table));
    }
    if (!spellings.add(use.parts, join(use.parts, "."))) continue;
    Table& table = tables.at(name);
    database.add_table(
        use.parts, inputs.emplace_back(table, find_version(table, {}), false, call).input(), call);
    conditions.push_back(&use.condition);
  }
  sql::begin_with_times(database, conditions, call);
  auto condition = conditions.begin();
  for (SqlTable& input : inputs) input.plan(**condition++);
  return database.run(query.text, call);
}

}  // namespace streammill::lake

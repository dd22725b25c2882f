#include "sql/table_function.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "base/arrow_status.h"
#include "base/error.h"
#include "sql/times.h"

namespace streammill::sql {
namespace {

/// The most rows that DuckDB takes at once.
constexpr std::int64_t vector_size = 2048;

using ConvertedSchema = Owned<duckdb_arrow_converted_schema, &Api::destroy_arrow_converted_schema>;

/// Columns are converted one by one, so that those a pass does not use cost nothing.
struct Table {
  duckdb_connection connection;
  Input input;
  std::exception_ptr* failure;
  std::vector<ConvertedSchema> columns;

  void prepare_columns() {
    for (const auto& field : input.schema->fields()) {
      ArrowSchema schema{};
      // The mark of a UUID is all that DuckDB should see of a field's metadata.
      const bool may_be_uuid = field->type()->id() == arrow::Type::FIXED_SIZE_BINARY;
      check(arrow::ExportSchema(arrow::Schema({may_be_uuid ? field : field->RemoveMetadata()}),
                                &schema));
      duckdb_error_data error =
          duck().schema_from_arrow(connection, &schema, columns.emplace_back().address());
      if (schema.release != nullptr) schema.release(&schema);
      check_conversion(error);
    }
  }

  [[nodiscard]] DataChunk convert(std::size_t column,
                                  const std::shared_ptr<arrow::Array>& values) const {
    const auto& field = input.schema->field(static_cast<int>(column));
    const FittedTimes fitted(values->data());
    if (const std::string warning = fitted.warning(field->name()); !warning.empty())
      input.warn(warning);
    const auto batch =
        arrow::RecordBatch::Make(arrow::schema({field}), values->length(), {fitted.values});
    ArrowArray array{};
    check(arrow::ExportRecordBatch(*batch, &array));
    DataChunk chunk;
    duckdb_error_data error =
        duck().data_chunk_from_arrow(connection, &array, columns[column].get(), chunk.address());
    if (array.release != nullptr) array.release(&array);
    check_conversion(error);
    return chunk;
  }
};

struct Pass {
  std::vector<int> columns;
  Batches batches;
  std::shared_ptr<arrow::RecordBatch> batch;
  std::int64_t at = 0;
  /// Own the memory of the vectors last given.
  std::vector<DataChunk> given;
};

template <class T>
void destroy(void* object) {
  std::default_delete<T>()(static_cast<T*>(object));
}

/// Exceptions must not cross DuckDB's C interface, so they wait in the table's `failure`.
template <class Info, class Work>
void guarded(Info info, void* (*table_of)(Info), void (*fail)(Info, const char*), Work work) {
  Table& table = *static_cast<Table*>(table_of(info));
  try {
    work(table);
  } catch (...) {
    *table.failure = std::current_exception();
    fail(info, "the input failed");
  }
}

void bind(duckdb_bind_info info) {
  guarded(info, duck().bind_get_extra_info, duck().bind_set_error, [info](Table& table) {
    for (std::size_t i = 0; i < table.columns.size(); ++i) {
      const auto& field = table.input.schema->field(static_cast<int>(i));
      const DataChunk sample = table.convert(i, unwrap(arrow::MakeArrayOfNull(field->type(), 1)));
      const LogicalType type(
          duck().vector_get_column_type(duck().data_chunk_get_vector(sample.get(), 0)));
      duck().bind_add_result_column(info, field->name().c_str(), type.get());
    }
  });
}

void start_pass(duckdb_init_info info) {
  guarded(info, duck().init_get_extra_info, duck().init_set_error, [info](Table& /*table*/) {
    auto pass = std::make_unique<Pass>();
    for (idx_t i = 0; i < duck().init_get_column_count(info); ++i) {
      pass->columns.push_back(static_cast<int>(duck().init_get_column_index(info, i)));
    }
    duck().init_set_init_data(info, pass.release(), destroy<Pass>);
  });
}

void give_rows(duckdb_function_info info, duckdb_data_chunk output) {
  guarded(info, duck().function_get_extra_info, duck().function_set_error, [=](Table& table) {
    Pass& pass = *static_cast<Pass*>(duck().function_get_init_data(info));
    const Input& input = table.input;
    if (!pass.batches) pass.batches = input.open ? input.open() : input.open_columns(pass.columns);
    while (!pass.batch || pass.at == pass.batch->num_rows()) {
      pass.batch = pass.batches();
      pass.at = 0;
      if (!pass.batch) return;
    }
    const std::int64_t rows = std::min(vector_size, pass.batch->num_rows() - pass.at);
    std::vector<DataChunk> chunks;
    for (const int column : pass.columns) {
      const auto values = pass.batch->column(input.open ? column : static_cast<int>(chunks.size()));
      const DataChunk& chunk = chunks.emplace_back(
          table.convert(static_cast<std::size_t>(column), values->Slice(pass.at, rows)));
      duck().vector_reference_vector(duck().data_chunk_get_vector(output, chunks.size() - 1),
                                     duck().data_chunk_get_vector(chunk.get(), 0));
    }
    duck().data_chunk_set_size(output, static_cast<idx_t>(rows));
    pass.given = std::move(chunks);
    pass.at += rows;
  });
}

}  // namespace

void register_input(duckdb_connection connection, const std::string& name, Input input,
                    std::exception_ptr& failure) {
  auto table = std::make_unique<Table>(Table{connection, std::move(input), &failure});
  table->prepare_columns();
  const Owned<duckdb_table_function, &Api::destroy_table_function> function(
      duck().create_table_function());
  duck().table_function_set_name(function.get(), name.c_str());
  duck().table_function_set_extra_info(function.get(), table.release(), destroy<Table>);
  duck().table_function_set_bind(function.get(), bind);
  duck().table_function_set_init(function.get(), start_pass);
  duck().table_function_set_function(function.get(), give_rows);
  duck().table_function_supports_projection_pushdown(function.get(), true);
  if (duck().register_table_function(connection, function.get()) != DuckDBSuccess) {
    throw Error(ErrorCode::internal, "DuckDB refused an input.");
  }
}

}  // namespace streammill::sql

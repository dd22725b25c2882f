#include "sql/table_function.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <deque>
#include <utility>
#include <vector>

#include "base/arrow_status.h"
#include "base/bytes.h"
#include "base/error.h"
#include "sql/plain_vector.h"
#include "sql/times.h"

namespace streammill::sql {
namespace {

/// The most rows that DuckDB takes at once.
constexpr std::int64_t vector_size = 2048;
/// A thread takes this much of a pass at once, as it does of DuckDB's own tables. So a smaller
/// table is read in order, which `last` and `list` show.
constexpr std::int64_t share_rows = 60 * vector_size;
constexpr std::int64_t share_bytes = 16 * mebibyte;

using ConvertedSchema = Owned<duckdb_arrow_converted_schema, &Api::destroy_arrow_converted_schema>;

/// Columns are converted one by one, so that those a pass does not use cost nothing.
struct Table {
  Inputs* shared;
  Input input;
  std::vector<ConvertedSchema> columns;

  void prepare_columns() {
    for (const auto& field : input.schema->fields()) {
      ArrowSchema schema{};
      // The mark of a UUID is all that DuckDB should see of a field's metadata.
      const bool may_be_uuid = field->type()->id() == arrow::Type::FIXED_SIZE_BINARY;
      check(arrow::ExportSchema(arrow::Schema({may_be_uuid ? field : field->RemoveMetadata()}),
                                &schema));
      duckdb_error_data error =
          duck().schema_from_arrow(shared->connection, &schema, columns.emplace_back().address());
      if (schema.release != nullptr) schema.release(&schema);
      check_conversion(error);
    }
  }

  [[nodiscard]] DataChunk convert(std::size_t column,
                                  const std::shared_ptr<arrow::Array>& values) const {
    const auto& field = input.schema->field(static_cast<int>(column));
    const FittedTimes fitted(values->data());
    const std::scoped_lock lock(shared->mutex);
    if (const std::string warning = fitted.warning(field->name()); !warning.empty())
      input.warn(warning);
    const auto batch =
        arrow::RecordBatch::Make(arrow::schema({field}), values->length(), {fitted.values});
    ArrowArray array{};
    check(arrow::ExportRecordBatch(*batch, &array));
    DataChunk chunk;
    duckdb_error_data error = duck().data_chunk_from_arrow(shared->connection, &array,
                                                           columns[column].get(), chunk.address());
    if (array.release != nullptr) array.release(&array);
    check_conversion(error);
    return chunk;
  }
};

struct Pass {
  std::vector<int> columns;
  Batches batches;
  bool ended = false;
};

/// One thread's part of a pass.
struct Share {
  std::deque<std::shared_ptr<arrow::RecordBatch>> batches;
  /// In the first of them.
  std::int64_t at = 0;
  /// Own the memory of the vectors last given.
  std::vector<DataChunk> given;
};

template <class T>
void destroy(void* object) {
  std::default_delete<T>()(static_cast<T*>(object));
}

/// Exceptions must not cross DuckDB's C interface, so they wait in `failure`.
template <class Info, class Work>
void guarded(Info info, void* (*table_of)(Info), void (*fail)(Info, const char*), Work work) {
  Table& table = *static_cast<Table*>(table_of(info));
  try {
    work(table);
  } catch (...) {
    const std::scoped_lock lock(table.shared->mutex);
    table.shared->failure = std::current_exception();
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
  guarded(info, duck().init_get_extra_info, duck().init_set_error, [info](Table& table) {
    auto pass = std::make_unique<Pass>();
    for (idx_t i = 0; i < duck().init_get_column_count(info); ++i) {
      pass->columns.push_back(static_cast<int>(duck().init_get_column_index(info, i)));
    }
    duck().init_set_init_data(info, pass.release(), destroy<Pass>);
    duck().init_set_max_threads(info, table.shared->threads);
  });
}

void start_share(duckdb_init_info info) {
  guarded(info, duck().init_get_extra_info, duck().init_set_error, [info](Table& /*table*/) {
    duck().init_set_init_data(info, std::make_unique<Share>().release(), destroy<Share>);
  });
}

void take_share(const Table& table, Pass& pass, Share& share) {
  const std::scoped_lock lock(table.shared->mutex);
  const Input& input = table.input;
  if (!pass.batches) pass.batches = input.open ? input.open() : input.open_columns(pass.columns);
  const std::int64_t wanted = table.shared->threads > 1 ? share_rows : 1;
  for (std::int64_t rows = 0, bytes = 0; rows < wanted && bytes < share_bytes && !pass.ended;) {
    pass.ended = true;  // If it throws, no other thread may ask again.
    auto batch = pass.batches();
    pass.ended = !batch;
    if (!batch || batch->num_rows() == 0) continue;
    rows += batch->num_rows();
    bytes += arrow::util::TotalBufferSize(*batch);
    share.batches.push_back(std::move(batch));
  }
}

void give_rows(duckdb_function_info info, duckdb_data_chunk output) {
  guarded(info, duck().function_get_extra_info, duck().function_set_error, [=](Table& table) {
    Pass& pass = *static_cast<Pass*>(duck().function_get_init_data(info));
    Share& share = *static_cast<Share*>(duck().function_get_local_init_data(info));
    if (!share.batches.empty() && share.at == share.batches.front()->num_rows()) {
      share.batches.pop_front();
      share.at = 0;
    }
    if (share.batches.empty()) take_share(table, pass, share);
    if (share.batches.empty()) return;
    const arrow::RecordBatch& batch = *share.batches.front();
    const std::int64_t rows = std::min(vector_size, batch.num_rows() - share.at);
    share.given.clear();
    for (std::size_t i = 0; i < pass.columns.size(); ++i) {
      const int place = table.input.open ? pass.columns[i] : static_cast<int>(i);
      duckdb_vector vector = duck().data_chunk_get_vector(output, i);
      if (fill_plain(vector, *batch.column_data(place), share.at, rows)) continue;
      const DataChunk& chunk = share.given.emplace_back(table.convert(
          static_cast<std::size_t>(pass.columns[i]), batch.column(place)->Slice(share.at, rows)));
      duck().vector_reference_vector(vector, duck().data_chunk_get_vector(chunk.get(), 0));
    }
    duck().data_chunk_set_size(output, static_cast<idx_t>(rows));
    share.at += rows;
  });
}

}  // namespace

void register_input(const std::string& name, Input input, Inputs& shared) {
  auto table = std::make_unique<Table>(Table{&shared, std::move(input)});
  table->prepare_columns();
  const Owned<duckdb_table_function, &Api::destroy_table_function> function(
      duck().create_table_function());
  duck().table_function_set_name(function.get(), name.c_str());
  duck().table_function_set_extra_info(function.get(), table.release(), destroy<Table>);
  duck().table_function_set_bind(function.get(), bind);
  duck().table_function_set_init(function.get(), start_pass);
  duck().table_function_set_local_init(function.get(), start_share);
  duck().table_function_set_function(function.get(), give_rows);
  duck().table_function_supports_projection_pushdown(function.get(), true);
  if (duck().register_table_function(shared.connection, function.get()) != DuckDBSuccess) {
    throw Error(ErrorCode::internal, "DuckDB refused an input.");
  }
}

}  // namespace streammill::sql

#pragma once

#include <duckdb.h>

#include <utility>

// The functions that we call. Those that are looked up by name are declared nowhere else.
#define STREAMMILL_DUCKDB_FUNCTIONS(F)           \
  F(bind_add_result_column)                      \
  F(bind_get_extra_info)                         \
  F(bind_set_error)                              \
  F(bind_varchar_length)                         \
  F(close)                                       \
  F(column_count)                                \
  F(column_logical_type)                         \
  F(column_name)                                 \
  F(connect)                                     \
  F(create_config)                               \
  F(create_table_function)                       \
  F(create_task_state)                           \
  F(data_chunk_from_arrow)                       \
  F(data_chunk_get_vector)                       \
  F(data_chunk_set_size)                         \
  F(data_chunk_to_arrow)                         \
  F(destroy_arrow_converted_schema)              \
  F(destroy_arrow_options)                       \
  F(destroy_config)                              \
  F(destroy_data_chunk)                          \
  F(destroy_error_data)                          \
  F(destroy_logical_type)                        \
  F(destroy_pending)                             \
  F(destroy_prepare)                             \
  F(destroy_result)                              \
  F(destroy_table_function)                      \
  F(destroy_task_state)                          \
  F(disconnect)                                  \
  F(error_data_has_error)                        \
  F(error_data_message)                          \
  F(execute_pending)                             \
  F(execute_tasks_state)                         \
  F(fetch_chunk)                                 \
  F(finish_execution)                            \
  F(free)                                        \
  F(function_get_extra_info)                     \
  F(function_get_init_data)                      \
  F(function_get_local_init_data)                \
  F(function_set_error)                          \
  F(get_type_id)                                 \
  F(init_get_column_count)                       \
  F(init_get_column_index)                       \
  F(init_get_extra_info)                         \
  F(init_set_error)                              \
  F(init_set_init_data)                          \
  F(init_set_max_threads)                        \
  F(interrupt)                                   \
  F(open_ext)                                    \
  F(pending_error)                               \
  F(pending_execute_task)                        \
  F(pending_prepared_streaming)                  \
  F(prepare)                                     \
  F(prepare_error)                               \
  F(register_table_function)                     \
  F(result_error)                                \
  F(result_get_arrow_options)                    \
  F(schema_from_arrow)                           \
  F(set_config)                                  \
  F(table_function_set_bind)                     \
  F(table_function_set_extra_info)               \
  F(table_function_set_function)                 \
  F(table_function_set_init)                     \
  F(table_function_set_local_init)               \
  F(table_function_set_name)                     \
  F(table_function_supports_projection_pushdown) \
  F(to_arrow_schema)                             \
  F(vector_ensure_validity_writable)             \
  F(vector_get_column_type)                      \
  F(vector_get_data)                             \
  F(vector_get_validity)                         \
  F(vector_reference_vector)

namespace streammill::sql {

/// DuckDB's C functions, without their prefix.
struct Api {
#define STREAMMILL_DECLARE(name) \
  decltype(&duckdb_##name) name;  // NOLINT(bugprone-macro-parentheses)
  STREAMMILL_DUCKDB_FUNCTIONS(STREAMMILL_DECLARE)
#undef STREAMMILL_DECLARE
};

/// Loads the library on first use: it is larger than all the rest, and most reads have no SQL.
const Api& duck();

/// Owns one of DuckDB's objects, which its functions take and fill by address.
template <class T, auto Destroy>
class Owned {
 public:
  Owned() = default;
  explicit Owned(T value) : value_(value) {}
  Owned(Owned&& other) noexcept : value_(std::exchange(other.value_, {})) {}
  Owned& operator=(Owned&& other) noexcept {
    std::swap(value_, other.value_);
    return *this;
  }
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() { (api_->*Destroy)(&value_); }

  [[nodiscard]] T get() const { return value_; }
  T* address() { return &value_; }

 private:
  const Api* api_ = &duck();
  T value_{};
};

using DataChunk = Owned<duckdb_data_chunk, &Api::destroy_data_chunk>;
using LogicalType = Owned<duckdb_logical_type, &Api::destroy_logical_type>;

/// Frees `error`, and throws invalid_query if it is one.
void check_conversion(duckdb_error_data error);

}  // namespace streammill::sql

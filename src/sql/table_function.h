#pragma once

#include <exception>
#include <string>

#include "sql/duckdb_api.h"
#include "sql/input.h"

namespace streammill::sql {

/// Registers `input` as a table function without arguments. DuckDB's own Arrow scan takes a single
/// stream, and would find it empty on a query's second pass.
///
/// `connection` converts batches, so it must not be the one that runs the query. What `input`
/// throws is put in `failure`. Both must outlive the database's queries.
void register_input(duckdb_connection connection, const std::string& name, Input input,
                    std::exception_ptr& failure);

}  // namespace streammill::sql

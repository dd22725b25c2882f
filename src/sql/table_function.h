#pragma once

#include <exception>
#include <mutex>
#include <string>

#include "sql/duckdb_api.h"
#include "sql/input.h"

namespace streammill::sql {

/// What all the inputs of one database share.
struct Inputs {
  /// Converts batches, so it must not be the one that runs the query.
  duckdb_connection connection = nullptr;
  /// How many may work on one pass.
  int threads = 1;
  /// Held while an input or the connection is used.
  std::mutex mutex;
  /// What an input threw.
  std::exception_ptr failure;
};

/// Registers `input` as a table function without arguments. DuckDB's own Arrow scan takes a single
/// stream, and would find it empty on a query's second pass.
/// `shared` must outlive the database's queries.
void register_input(const std::string& name, Input input, Inputs& shared);

}  // namespace streammill::sql

#pragma once

#include "sql/duckdb_api.h"

namespace streammill::sql {

/// Lends a database this process's helper threads for as long as it lasts, one database at a time.
/// With threads of DuckDB's own, each database would keep its stacks, and a sandbox's child would
/// need the right to start more.
class Helpers {
 public:
  /// The first call starts them. They last as long as the process.
  static int count();

  explicit Helpers(duckdb_database database);
  Helpers(const Helpers&) = delete;
  Helpers& operator=(const Helpers&) = delete;
  Helpers(Helpers&&) = delete;
  Helpers& operator=(Helpers&&) = delete;
  /// Waits for the tasks that they have begun.
  ~Helpers();

 private:
  duckdb_task_state work_;
};

}  // namespace streammill::sql

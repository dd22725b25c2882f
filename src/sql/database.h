#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/call.h"
#include "base/error.h"
#include "base/memory.h"
#include "sql/input.h"

namespace streammill::sql {

/// DuckDB refused a query or failed on a value.
class QueryError : public Error {
 public:
  QueryError(const std::string& message, bool depends_on_types,
             std::optional<std::size_t> byte = {})
      : Error(ErrorCode::invalid_query, message),
        depends_on_types_(depends_on_types),
        byte_(byte) {}

  /// The same query might work on inputs with other columns or types.
  [[nodiscard]] bool depends_on_types() const { return depends_on_types_; }
  /// Where in the statement, counting from 0, unless the message points at it.
  [[nodiscard]] std::optional<std::size_t> byte() const { return byte_; }

 private:
  bool depends_on_types_;
  std::optional<std::size_t> byte_;
};

/// `name` as an SQL identifier, whatever it holds.
std::string identifier(std::string_view name);

/// A DuckDB in memory that sees its inputs and nothing else: no files, network or extensions.
/// It runs on the caller's thread alone, so inputs need no locks. Not thread-safe.
class Database {
 public:
  enum class Mode : std::uint8_t {
    /// A quarter of the budget is DuckDB's. Sorts and joins beyond that go to a temporary folder.
    spilling,
    /// All of it is DuckDB's, nothing goes to disk, settings are locked, and errors have a byte().
    confined,
  };

  explicit Database(Budget budget, Mode mode = Mode::spilling);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  Database(Database&&) = delete;
  Database& operator=(Database&&) = delete;
  ~Database();

  /// Makes `input` the table `name`, in place of any earlier one.
  void set_table(const std::string& name, Input input, Call& call);
  /// Makes `input` the table that a query names by up to three `parts`, which is not yet taken.
  void add_table(std::span<const std::string> parts, Input input, Call& call);

  /// Runs one statement, with `parameters` for its `?`s. Asking for the same statement again
  /// reuses its plan. What an input throws comes out as it is. It stops once it has `enough_rows`.
  std::shared_ptr<arrow::Table> run(const std::string& statement, Call& call,
                                    const std::vector<std::string>& parameters = {},
                                    std::int64_t enough_rows = INT64_MAX);

 private:
  /// What a view selects.
  std::string source_for(Input input);

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace streammill::sql

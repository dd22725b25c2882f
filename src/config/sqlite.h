#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/error.h"
#include "base/time.h"

struct sqlite3;

namespace streammill {

/// A connection to an SQLite file. Open one, use it and close it: while it lives, other threads'
/// connections and fork() wait, so that no child inherits SQLite's record of a lock.
/// Other processes are waited for. Failures are io Errors that name the file.
class Sqlite {
 public:
  using Parameter = std::variant<std::string_view, std::int64_t>;
  /// Each column as text; null is "".
  using Row = std::vector<std::string>;

  /// Another process held its lock for too long.
  class Locked : public Error {
   public:
    using Error::Error;
  };

  /// Commits only when told to. A writing one takes its lock at once, so what it reads stays true.
  class Transaction {
   public:
    enum class Kind : std::uint8_t { reading, writing };

    Transaction(Sqlite& database, Kind kind);
    Transaction(const Transaction&) = delete;
    Transaction& operator=(const Transaction&) = delete;
    Transaction(Transaction&&) = delete;
    Transaction& operator=(Transaction&&) = delete;
    ~Transaction();

    void commit();

   private:
    Sqlite* database_;
  };

  /// Creates the file, for its owner alone, if it is missing. Each statement waits `patience` for
  /// a lock.
  explicit Sqlite(std::filesystem::path file, Duration patience = Duration(15'000));

  /// One statement, with a parameter for each `?`.
  std::vector<Row> run(std::string_view sql, std::initializer_list<Parameter> parameters = {});
  /// Several statements without parameters.
  void run_script(const std::string& sql);

 private:
  /// This thread's turn at SQLite. Turns nest.
  struct Turn {
    Turn();
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    Turn(Turn&&) = delete;
    Turn& operator=(Turn&&) = delete;
    ~Turn();
  };

  void check(int result) const;

  Turn turn_;
  std::filesystem::path file_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

}  // namespace streammill

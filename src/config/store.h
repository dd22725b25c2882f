#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "config/sqlite.h"

namespace streammill {

/// The SQL that takes the store from format N to N + 1, for each N. Add to the end; never edit.
std::span<const std::string_view> store_migrations();

/// One transaction on the home folder's streammill.db, at the current format. Keep it brief.
/// Throws invalid_config for a newer format, leaving the file as it is.
class Store {
 public:
  using Access = Sqlite::Transaction::Kind;

  /// Writing creates the home folder and the store. Reading creates nothing, and finds no rows
  /// where there is no store.
  Store(std::filesystem::path home, Access access,
        std::span<const std::string_view> migrations = store_migrations());

  std::vector<Sqlite::Row> run(std::string_view sql,
                               std::initializer_list<Sqlite::Parameter> parameters = {});
  void commit() { transaction_->commit(); }

  [[nodiscard]] const std::filesystem::path& home() const { return home_; }

 private:
  [[nodiscard]] std::size_t checked_format(std::size_t newest);

  std::filesystem::path home_;
  std::optional<Sqlite> database_;
  std::optional<Sqlite::Transaction> transaction_;
};

}  // namespace streammill

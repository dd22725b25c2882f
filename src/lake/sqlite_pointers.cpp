#include "lake/sqlite_pointers.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/backoff.h"
#include "base/text.h"
#include "config/sqlite.h"

namespace streammill::lake {
namespace {

using Access = Sqlite::Transaction::Kind;

constexpr Duration lock_patience{30'000};

constexpr std::string_view tables_script = R"(
  create table if not exists iceberg_tables (
    catalog_name varchar(255) not null,
    table_namespace varchar(255) not null,
    table_name varchar(255) not null,
    metadata_location varchar(1000),
    previous_metadata_location varchar(1000),
    iceberg_type varchar(5),
    primary key (catalog_name, table_namespace, table_name));
  create table if not exists iceberg_namespace_properties (
    catalog_name varchar(255) not null,
    namespace varchar(255) not null,
    property_key varchar(255) not null,
    property_value varchar(1000),
    primary key (catalog_name, namespace, property_key));)";

constexpr std::string_view one_row = "catalog_name = ? and table_namespace = ? and table_name = ?";

/// The condition on rows that are tables and not views, or nothing while there can be no rows.
std::optional<std::string_view> tables_only(Sqlite& database) {
  const auto columns = database.run("select lower(name) from pragma_table_info('iceberg_tables')");
  if (columns.empty()) return {};
  const bool has_views = std::ranges::count(columns, Sqlite::Row{"iceberg_type"}) > 0;
  return has_views ? "coalesce(iceberg_type, 'TABLE') = 'TABLE'" : "true";
}

class SqlitePointers final : public Pointers {
 public:
  SqlitePointers(std::filesystem::path file, std::string catalog)
      : file_(std::move(file)), catalog_(std::move(catalog)) {}

  std::vector<TableName> names(Call& call) override {
    std::vector<TableName> found;
    if (is_missing()) return found;
    transact(Access::reading, call, [&](Sqlite& database) {
      const auto condition = tables_only(database);
      if (!condition) return;
      for (const Sqlite::Row& row :
           database.run(fmt("select table_namespace, table_name from iceberg_tables "
                            "where catalog_name = ? and table_namespace != '' and {}",
                            *condition),
                        {catalog_})) {
        found.push_back({.levels = split(row[0], '.'), .name = row[1]});
      }
    });
    return found;
  }

  std::optional<std::string> get(const TableName& name, Call& call) override {
    std::optional<std::string> found;
    if (is_missing()) return found;
    transact(Access::reading, call, [&](Sqlite& database) { found = pointer(database, name); });
    return found;
  }

  bool compare_and_swap(const TableName& name, const std::optional<std::string>& from,
                        const std::string& to, Call& call) override {
    if (from && is_missing()) return false;
    if (std::error_code ignored; !from) create_directories(file_.parent_path(), ignored);
    bool moved = false;
    try {
      transact(Access::writing, call, [&](Sqlite& database) {
        moved = false;
        moved = from ? move(database, name, *from, to) : insert(database, name, to);
      });
    } catch (const Error& error) {
      if (!moved || error.code() != ErrorCode::storage || is_still(name, from)) throw;
      throw Error(ErrorCode::commit_unknown,
                  fmt("cannot tell whether {} changed: {}", in_quotes(name.text()), error.what()));
    }
    return moved;
  }

  bool remove(const TableName& name, Call& call) override {
    bool existed = false;
    if (is_missing()) return existed;
    transact(Access::writing, call, [&](Sqlite& database) {
      existed = pointer(database, name).has_value();
      if (!existed) return;
      database.run(fmt("delete from iceberg_tables where {}", one_row),
                   {catalog_, join(name.levels, "."), name.name});
    });
    return existed;
  }

 private:
  [[nodiscard]] bool is_missing() const {
    std::error_code denied;
    return !exists(file_, denied) && !denied;
  }

  /// Runs `work` again for as long as others hold the lock, with the file closed in between.
  void transact(Access access, Call& call, const std::function<void(Sqlite&)>& work) const {
    for (const Backoff backoff(call);; call.check()) {
      try {
        Sqlite database(file_, Call::wait_slice);
        // The default leaves the journal's removal unsynced, so a power cut could undo a commit.
        if (access == Access::writing) database.run("pragma synchronous = extra");
        Sqlite::Transaction transaction(database, access);
        work(database);
        if (access == Access::writing) transaction.commit();
        return;
      } catch (const Sqlite::Locked& error) {
        if (backoff.gives_up(lock_patience)) throw Error(ErrorCode::storage, error.what());
      } catch (const Error& error) {
        if (error.code() != ErrorCode::io) throw;
        throw Error(ErrorCode::storage, error.what());
      }
      // SQLite does not wait where that could deadlock, and fork() needs its turn too.
      pause(Duration(1), call);
    }
  }

  std::optional<std::string> pointer(Sqlite& database, const TableName& name) const {
    const auto condition = tables_only(database);
    if (!condition) return {};
    const auto rows = database.run(
        fmt("select metadata_location from iceberg_tables where {} and {}", one_row, *condition),
        {catalog_, join(name.levels, "."), name.name});
    if (rows.empty()) return {};
    return rows[0][0];
  }

  bool move(Sqlite& database, const TableName& name, const std::string& from,
            const std::string& to) const {
    if (pointer(database, name) != from) return false;
    database.run(fmt("update iceberg_tables set metadata_location = ?, "
                     "previous_metadata_location = ? where {}",
                     one_row),
                 {to, from, catalog_, join(name.levels, "."), name.name});
    return true;
  }

  bool insert(Sqlite& database, const TableName& name, const std::string& to) const {
    database.run_script(std::string(tables_script));
    if (pointer(database, name)) return false;
    const std::string space = join(name.levels, ".");
    const auto added = database.run(
        "insert or ignore into iceberg_tables (catalog_name, table_namespace, table_name, "
        "metadata_location) values (?, ?, ?, ?) returning 1",
        {catalog_, space, name.name, to});
    if (added.empty()) {
      throw Error(ErrorCode::unsupported_table,
                  fmt("{} is a view. Choose another name for the table.", in_quotes(name.text())));
    }
    database.run(
        "insert or ignore into iceberg_namespace_properties (catalog_name, namespace, "
        "property_key, property_value) values (?, ?, 'exists', 'true')",
        {catalog_, space});
    return true;
  }

  /// Opening the file finishes or undoes a failed commit, so what it says then is final.
  bool is_still(const TableName& name, const std::optional<std::string>& from) {
    try {
      Call brief({.timeout = Duration(1000)});
      return get(name, brief) == from;
    } catch (const Error&) {
      return false;
    }
  }

  std::filesystem::path file_;
  std::string catalog_;
};

}  // namespace

std::shared_ptr<Pointers> sqlite_pointers(std::filesystem::path file, std::string catalog_name) {
  return std::make_shared<SqlitePointers>(std::move(file), std::move(catalog_name));
}

}  // namespace streammill::lake

#include "config/sqlite.h"

#include <fcntl.h>
#include <pthread.h>
#include <sqlite3.h>
#include <unistd.h>

#include <mutex>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace streammill {
namespace {

std::mutex& turn_mutex() {
  static std::mutex mutex;
  return mutex;
}

int& turns_held() {
  thread_local int count = 0;
  return count;
}

void take_turn() {
  if (turns_held()++ == 0) turn_mutex().lock();
}

void end_turn() {
  if (--turns_held() == 0) turn_mutex().unlock();
}

std::string_view remedy_for(int result) {
  switch (result) {
    case SQLITE_BUSY:
      return "Another process has kept it locked; end that one and try again.";
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
      return "Restore it from a backup, or move it away to start afresh.";
    case SQLITE_FULL:
      return "Free some disk space.";
    default:
      return "Check its permissions and those of its folder, and the free disk space.";
  }
}

}  // namespace

Sqlite::Turn::Turn() {
  [[maybe_unused]] static const int registered = pthread_atfork(take_turn, end_turn, end_turn);
  take_turn();
}

Sqlite::Turn::~Turn() { end_turn(); }

Sqlite::Transaction::Transaction(Sqlite& database, Kind kind) : database_(&database) {
  database.run(kind == Kind::writing ? "begin immediate" : "begin");
}

Sqlite::Transaction::~Transaction() {
  sqlite3* handle = database_->handle_.get();
  if (sqlite3_get_autocommit(handle) == 0) {
    sqlite3_exec(handle, "rollback", nullptr, nullptr, nullptr);
  }
}

void Sqlite::Transaction::commit() {
  sqlite3* handle = database_->handle_.get();
  const bool writes = sqlite3_txn_state(handle, "main") == SQLITE_TXN_WRITE;
  database_->run("commit");
  // In WAL mode, a connection that is alone forgets what earlier ones checkpointed. So the log
  // would never start afresh, and each opening reads all of it.
  if (writes) sqlite3_db_config(handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
}

Sqlite::Sqlite(std::filesystem::path file, Duration patience)
    : file_(std::move(file)), handle_(nullptr, &sqlite3_close) {
  // SQLite would make it readable by all. Its journal takes the same mode.
  const int created = open(file_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
  if (created >= 0) close(created);
  sqlite3* handle = nullptr;
  const int result = sqlite3_open_v2(file_.c_str(), &handle, SQLITE_OPEN_READWRITE, nullptr);
  handle_.reset(handle);
  check(result);
  sqlite3_busy_timeout(handle, static_cast<int>(patience.count()));
  // Merely looking at a file that another version keeps in WAL mode must not rewrite it.
  sqlite3_db_config(handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  run("pragma secure_delete = on");
}

std::vector<Sqlite::Row> Sqlite::run(std::string_view sql,
                                     std::initializer_list<Parameter> parameters) {
  sqlite3_stmt* statement = nullptr;
  check(sqlite3_prepare_v2(handle_.get(), sql.data(), static_cast<int>(sql.size()), &statement,
                           nullptr));
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(statement, &sqlite3_finalize);
  int index = 0;
  for (const Parameter& parameter : parameters) {
    if (const auto* text = std::get_if<std::string_view>(&parameter)) {
      check(sqlite3_bind_text64(statement, ++index, text->empty() ? "" : text->data(), text->size(),
                                SQLITE_STATIC, SQLITE_UTF8));
    } else {
      check(sqlite3_bind_int64(statement, ++index, std::get<std::int64_t>(parameter)));
    }
  }
  std::vector<Row> rows;
  int result = SQLITE_OK;
  while ((result = sqlite3_step(statement)) == SQLITE_ROW) {
    Row& row = rows.emplace_back();
    for (int column = 0; column < sqlite3_column_count(statement); ++column) {
      const auto* text = sqlite3_column_text(statement, column);
      row.emplace_back(text, text + sqlite3_column_bytes(statement, column));
    }
  }
  if (result != SQLITE_DONE) check(result);
  return rows;
}

void Sqlite::run_script(const std::string& sql) {
  check(sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Sqlite::check(int result) const {
  if (result == SQLITE_OK) return;
  const std::string message = fmt("cannot use {} ({}). {}", in_quotes(file_.native()),
                                  sqlite3_errmsg(handle_.get()), remedy_for(result));
  if (result == SQLITE_BUSY) throw Locked(ErrorCode::io, message);
  throw Error(ErrorCode::io, message);
}

}  // namespace streammill

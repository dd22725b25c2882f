#include "sql/database.h"

#include <arrow/table.h>

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>
#include <random>
#include <thread>
#include <utility>

#include "base/bytes.h"
#include "base/text.h"
#include "sql/duckdb_api.h"
#include "sql/helpers.h"
#include "sql/parse.h"
#include "sql/result.h"
#include "sql/table_function.h"

namespace streammill::sql {
namespace {

using Connection = Owned<duckdb_connection, &Api::disconnect>;

/// A private folder for what DuckDB spills, gone when the query is.
class SpillFolder {
 public:
  SpillFolder() {
    std::error_code ignored;
    path_ = std::filesystem::temp_directory_path(ignored) / (own_prefix() + "XXXXXX");
    // Without one, a query that fits in memory still works.
    if (ignored || mkdtemp(path_.data()) == nullptr) path_.clear();
  }
  SpillFolder(const SpillFolder&) = delete;
  SpillFolder& operator=(const SpillFolder&) = delete;
  SpillFolder(SpillFolder&&) = delete;
  SpillFolder& operator=(SpillFolder&&) = delete;
  ~SpillFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  static const std::string& own_prefix() {
    static const std::string prefix = [] {
      std::at_quick_exit(remove_own);
      return fmt("streammill-sql-{:08x}", std::random_device()());
    }();
    return prefix;
  }

  /// For a command that ends because its query will not.
  static void remove_own() {
    std::error_code ignored;
    const std::filesystem::path parent = std::filesystem::temp_directory_path(ignored);
    for (const auto& entry : std::filesystem::directory_iterator(parent, ignored)) {
      if (entry.path().filename().string().starts_with(own_prefix())) {
        std::filesystem::remove_all(entry.path(), ignored);
      }
    }
  }

  std::string path_;
};

/// Interrupts DuckDB once the call's timeout has passed, for as long as it lasts. Planning and
/// fetching a chunk do not come back to us in steps.
std::jthread watch_timeout(duckdb_connection connection, const Call& call) {
  if (!call.timeout()) return {};
  return std::jthread([connection, &call](const std::stop_token& stop) {
    std::mutex own;
    std::unique_lock lock(own);
    std::condition_variable_any never;
    // Again and again, as each of DuckDB's calls begins by forgetting an interrupt.
    while (!never.wait_for(lock, stop, Call::wait_slice, [&] { return stop.stop_requested(); })) {
      if (call.expired()) duck().interrupt(connection);
    }
  });
}

Error still_running(const Call& call) {
  return {ErrorCode::timeout,
          fmt("the timeout passed after {}, with the query still running. Raise timeout, or ask "
              "for less.",
              format_duration(call.elapsed()))};
}

/// Keeps DuckDB's lines, since the last ones point at the fault.
std::string printable_lines(std::string_view text) {
  std::vector<std::string> lines = split(trim(text), '\n');
  for (std::string& line : lines) line = printable(join(split(line, '\t'), " "));
  return join(lines, "\n");
}

}  // namespace

struct Database::State {
  Budget budget;
  Inputs shared;
  std::optional<SpillFolder> spill;
  Owned<duckdb_database, &Api::close> database;
  Connection converter;
  Connection connection;
  std::string prepared_text;
  Owned<duckdb_prepared_statement, &Api::destroy_prepare> prepared;
  int inputs = 0;

  [[noreturn]] void fail(const char* reported) {
    prepared_text.clear();
    if (const std::scoped_lock lock(shared.mutex); shared.failure) {
      std::rethrow_exception(std::exchange(shared.failure, nullptr));
    }
    std::string message = reported != nullptr ? reported : "DuckDB gave no reason";
    std::optional<std::size_t> byte;
    if (const auto facts = nlohmann::json::parse(message, nullptr, false); facts.is_object()) {
      message = fmt("{} Error: {}", text_of(facts, "exception_type"),
                    text_of(facts, "exception_message"));
      if (const std::string at = text_of(facts, "position"); !at.empty()) byte = std::stoul(at);
    }
    if (message.starts_with("Out of Memory Error")) throw budget->refusal();
    throw QueryError(printable_lines(message),
                     message.starts_with("Binder Error") || message.starts_with("Conversion Error"),
                     byte);
  }

  void open() {
    const std::size_t memory = std::max(budget->limit() / (spill ? 4 : 1), 32 * mebibyte);
    const std::map<std::string, std::string> settings{
        {"autoinstall_known_extensions", "false"},
        {"autoload_known_extensions", "false"},
        {"external_threads", std::to_string(shared.threads)},
        {"memory_limit", fmt("{}B", memory)},
        {"temp_directory", spill ? spill->path() : ""},
        {"threads", std::to_string(shared.threads)},
    };
    Owned<duckdb_config, &Api::destroy_config> config;
    duck().create_config(config.address());
    for (const auto& [name, value] : settings) {
      duck().set_config(config.get(), name.c_str(), value.c_str());
    }
    char* error = nullptr;
    duck().open_ext(nullptr, database.address(), config.get(), &error);
    const std::unique_ptr<char, void (*)(void*)> owned_error(error, duck().free);
    if (error != nullptr || duck().connect(database.get(), connection.address()) != DuckDBSuccess ||
        duck().connect(database.get(), converter.address()) != DuckDBSuccess) {
      fail(error);
    }
    shared.connection = converter.get();
  }

  void prepare(const std::string& statement) {
    if (statement == prepared_text && !statement.empty()) return;
    if (statement.find('\0') != std::string::npos) fail("the SQL holds a NUL character.");
    prepared = {};
    if (duck().prepare(connection.get(), statement.c_str(), prepared.address()) != DuckDBSuccess) {
      fail(duck().prepare_error(prepared.get()));
    }
    prepared_text = statement;
  }

  /// Its tasks would otherwise go on with the next statement, and read inputs that have changed.
  void abandon_query() {
    duck().interrupt(connection.get());
    prepared_text.clear();
    prepare("SELECT 1");
  }
};

std::string identifier(std::string_view name) { return '"' + join(split(name, '"'), "\"\"") + '"'; }

Database::Database(Budget budget, Mode mode) : state_(std::make_unique<State>()) {
  state_->budget = std::move(budget);
  if (mode == Mode::spilling) state_->spill.emplace();
  if (mode == Mode::confined) state_->shared.threads += Helpers::count();
  state_->open();
  Call call;
  // Until this much is ready, a query runs in steps, between which it can be interrupted.
  run("SET streaming_buffer_size = '16MB'", call);
  run("SET TimeZone = 'UTC'", call);
  run("SET enable_external_access = false", call);
  if (mode == Mode::spilling) return;
  run("SET errors_as_json = true", call);
  run("SET lock_configuration = true", call);
}

Database::~Database() = default;

std::string Database::source_for(Input input) {
  const std::string function = fmt("streammill_input_{}", ++state_->inputs);
  register_input(function, std::move(input), state_->shared);
  return fmt("FROM {}()", function);
}

void Database::set_table(const std::string& name, Input input, Call& call) {
  run(fmt("CREATE OR REPLACE VIEW {} AS {}", identifier(name), source_for(std::move(input))), call);
}

void Database::add_table(std::span<const std::string> parts, Input input, Call& call) {
  // A first part is always a catalog, so that `a.x` and `a.b.x` leave no doubt about `a`.
  std::string place;
  if (parts.size() > 1) {
    place = identifier(parts.front());
    run(fmt("ATTACH IF NOT EXISTS ':memory:' AS {}", place), call);
    place += "." + identifier(parts.size() > 2 ? parts[1] : "main");
    run(fmt("CREATE SCHEMA IF NOT EXISTS {}", place), call);
    place += ".";
  }
  run(fmt("CREATE VIEW {}{} AS {}", place, identifier(parts.back()), source_for(std::move(input))),
      call);
}

std::shared_ptr<arrow::Table> Database::run(const std::string& statement, Call& call,
                                            const std::vector<std::string>& parameters,
                                            std::int64_t enough_rows) try {
  State& state = *state_;
  const std::jthread watchdog = watch_timeout(state.connection.get(), call);
  state.prepare(statement);
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    duck().bind_varchar_length(state.prepared.get(), i + 1, parameters[i].data(),
                               parameters[i].size());
  }
  std::optional<Helpers> helpers;
  if (state.shared.threads > 1) helpers.emplace(state.database.get());
  Owned<duckdb_pending_result, &Api::destroy_pending> pending;
  duckdb_pending_state progress =
      duck().pending_prepared_streaming(state.prepared.get(), pending.address()) == DuckDBSuccess
          ? DUCKDB_PENDING_RESULT_NOT_READY
          : DUCKDB_PENDING_ERROR;
  const auto check_call = [&call] {
    call.check();
    if (call.expired()) throw still_running(call);
  };
  while (progress == DUCKDB_PENDING_RESULT_NOT_READY) {
    check_call();
    progress = duck().pending_execute_task(pending.get());
  }
  if (progress == DUCKDB_PENDING_ERROR) state.fail(duck().pending_error(pending.get()));

  Owned<duckdb_result, &Api::destroy_result> result;
  if (duck().execute_pending(pending.get(), result.address()) != DuckDBSuccess) {
    state.fail(duck().result_error(result.address()));
  }
  ResultBuilder builder(result.address(), state.budget);
  for (DataChunk chunk; (chunk = DataChunk(duck().fetch_chunk(result.get()))).get() != nullptr;) {
    enough_rows -= builder.add(chunk.get());
    if (enough_rows <= 0) {
      state.abandon_query();
      return builder.finish();
    }
    check_call();
  }
  // A failure partway looks like the end until it is asked for.
  if (const char* error = duck().result_error(result.address())) state.fail(error);
  check_call();
  return builder.finish();
} catch (const QueryError&) {
  if (call.expired()) throw still_running(call);
  throw;
}

}  // namespace streammill::sql

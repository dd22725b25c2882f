#include "sql/sandbox.h"

#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "base/bytes.h"
#include "base/process_local.h"
#include "base/text.h"
#include "sql/sandbox/confine.h"
#include "sql/sandbox/pool.h"

namespace streammill::sql {
namespace {

using Json = nlohmann::json;

constexpr std::size_t most_memos = 512;
constexpr Duration longest_quick_run = std::chrono::seconds(2);
/// Each holds a file and a row group in this process, where there is no cap on memory.
constexpr std::size_t most_open_passes = 64;

/// Its own spelling, or else the only one that differs just in letter case.
std::string granted_name(const Statement::Reference& reference,
                         std::span<const std::string> granted) {
  const std::string& name = reference.name;
  if (std::ranges::find(granted, name) != granted.end()) return name;
  const std::string folded = lower_case(name);
  if (std::ranges::count(granted, folded, lower_case) == 1) {
    return *std::ranges::find(granted, folded, lower_case);
  }
  const std::string suggestion = did_you_mean(name, granted);
  throw PlacedError(
      fmt("there is no table {} that you can query.{}", in_quotes(name),
          suggestion.empty() ? " Check its name, or ask for access to it." : suggestion),
      reference.place);
}

/// What is known of one text.
struct Memo {
  Statement statement;
  /// In place of the statement.
  std::exception_ptr refusal;
  /// When it last ran.
  bool is_quick = false;
  std::uint64_t last_use = 0;
};

/// Of the texts last asked for. Thread-safe.
class Memos {
 public:
  std::optional<Memo> find(const std::string& text) {
    const std::scoped_lock lock(mutex_);
    const auto found = memos_.find(text);
    if (found == memos_.end()) return std::nullopt;
    found->second.last_use = ++uses_;
    return found->second;
  }

  void keep(const std::string& text, Memo memo) {
    const std::scoped_lock lock(mutex_);
    memo.last_use = ++uses_;
    memos_.emplace(text, std::move(memo));
    if (memos_.size() <= most_memos) return;
    memos_.erase(
        std::ranges::min_element(memos_, {}, [](auto& each) { return each.second.last_use; }));
  }

  void set_quick(const std::string& text, bool is_quick) {
    const std::scoped_lock lock(mutex_);
    if (memos_.contains(text)) memos_.at(text).is_quick = is_quick;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, Memo> memos_;
  std::uint64_t uses_ = 0;
};

Memo parse_in(Pool::Turn& turn, const std::string& text) try {
  turn.send({{"is", "inspect"}, {"text", text}});
  const Json reply = turn.receive(text).head;
  Statement statement{.text = text, .runnable = reply.at("given")};
  for (const Json& reference : reply.at("references")) {
    const std::vector<std::string> parts = reference.at("parts");
    statement.references.push_back({.name = join(parts, "."),
                                    .parts = parts,
                                    .place = place_in(text, reference.at("character"))});
  }
  return {.statement = std::move(statement)};
} catch (const Error& error) {
  if (error.code() != ErrorCode::invalid_query) throw;
  return {.refusal = std::current_exception()};
}

void send_table(Pool::Turn& turn, const Statement& statement, const SandboxTable& table) {
  std::set<std::vector<std::string>> spellings;
  for (const Statement::Reference& reference : statement.references) {
    if (reference.name == table.name) spellings.insert(reference.parts);
  }
  Json head{{"is", "table"}, {"name", table.name}, {"spellings", spellings}};
  if (!table.input.open_columns) head["segments"] = Json::array();
  const int file = table.segments.empty() ? -1 : table.segments.front()->descriptor();
  if (struct stat facts{}; file >= 0 && fstat(file, &facts) == 0) head["file"] = facts.st_ino;
  for (const SegmentPointer& segment : table.segments) {
    if (segment->descriptor() != file) {
      throw Error(ErrorCode::internal, "a table's segments are from two stores.");
    }
    head["segments"].push_back({segment->offset(), segment->bytes()});
  }
  turn.send(head, bytes_of(*table.input.schema), file);
}

/// The passes that a child is making over tables that are read here.
class Passes {
 public:
  /// Null at the pass's end.
  Buffer next(const Json& request, const Input& input) {
    const std::int64_t number = request.at("pass");
    if (!open_.contains(number)) open(number, request.at("columns"), input);
    if (const auto rows = open_.at(number)()) return bytes_of(*rows);
    open_.erase(number);
    return nullptr;
  }

 private:
  void open(std::int64_t number, const std::vector<int>& columns, const Input& input) {
    if (open_.size() == most_open_passes) {
      throw Error(ErrorCode::limit_exceeded,
                  fmt("the query reads tables in more than {} places at once. Split it up.",
                      most_open_passes));
    }
    const auto is_column = [&](int i) { return i >= 0 && i < input.schema->num_fields(); };
    if (!std::ranges::all_of(columns, is_column)) {
      throw Error(ErrorCode::internal, "the query's process asked for a column that is not there.");
    }
    open_[number] = input.open_columns(columns);
  }

  std::map<std::int64_t, Batches> open_;
};

}  // namespace

PlacedError::PlacedError(const std::string& message, Place place)
    : Error(ErrorCode::invalid_query,
            fmt("{} (line {}, column {})", message, place.line, place.column)),
      place_(place) {}

std::vector<std::string> Statement::tables() const {
  std::set<std::string> names;
  for (const Reference& reference : references) names.insert(reference.name);
  return {names.begin(), names.end()};
}

struct Sandbox::State {
  struct Local {
    Pool pool;
    Memos memos;
  };

  SandboxLimits limits;
  ProcessLocal<Local> local;
};

Sandbox::Sandbox(SandboxLimits limits) : state_(std::make_unique<State>()) {
  state_->limits = limits;
  forbid_core_dumps();
}

Sandbox::~Sandbox() = default;

Statement Sandbox::inspect(const std::string& text, Call& call) {
  if (text.size() > state_->limits.max_sql_bytes) {
    throw Error(ErrorCode::invalid_query, fmt("the SQL is longer than {}. Shorten it.",
                                              format_bytes(state_->limits.max_sql_bytes)));
  }
  State::Local& local = state_->local.get();
  std::optional<Memo> memo = local.memos.find(text);
  if (!memo) {
    Pool::Turn turn(local.pool, state_->limits, true, call);
    memo = parse_in(turn, text);
    local.memos.keep(text, *memo);
  }
  if (memo->refusal) std::rethrow_exception(memo->refusal);
  return std::move(memo->statement);
}

Statement Sandbox::inspect(const std::string& text, std::span<const std::string> granted,
                           Call& call) {
  Statement statement = inspect(text, call);
  for (Statement::Reference& reference : statement.references) {
    reference.name = granted_name(reference, granted);
  }
  return statement;
}

Answer Sandbox::run(const Statement& statement, std::span<const SandboxTable> tables, Call& call,
                    std::optional<std::int64_t> max_rows) {
  const SandboxLimits& limits = state_->limits;
  std::vector<const SandboxTable*> named;
  for (const std::string& name : statement.tables()) {
    const auto table = std::ranges::find(tables, name, &SandboxTable::name);
    if (table == tables.end()) throw Error(ErrorCode::internal, "a query's table was not given.");
    named.push_back(&*table);
  }
  State::Local& local = state_->local.get();
  Pool::Turn turn(local.pool, limits, local.memos.find(statement.text).value_or(Memo()).is_quick,
                  call);
  const Duration began = call.elapsed();
  for (const SandboxTable* table : named) send_table(turn, statement, *table);
  turn.send(
      {{"is", "run"},
       {"text", statement.text},
       {"given", statement.runnable},
       {"max_rows", std::clamp<std::int64_t>(max_rows.value_or(limits.max_rows), 0, INT64_MAX - 1)},
       {"max_bytes", limits.max_result_bytes}});
  const auto receive = [&] {
    try {
      return turn.receive(statement.text);
    } catch (const Error&) {
      local.memos.set_quick(statement.text, false);
      throw;
    }
  };
  Passes passes;
  while (true) {
    const Frame frame = receive();
    if (frame.is("answer") && frame.body) {
      local.memos.set_quick(statement.text, call.elapsed() - began < longest_quick_run);
      return {.rows = table_from(frame.body),
              .truncated = frame.head.at("truncated"),
              .warnings = frame.head.at("warnings")};
    }
    const SandboxTable& table = *named.at(frame.head.at("table"));
    if (frame.is("next")) {
      turn.send({{"is", "rows"}}, passes.next(frame.head, table.input));
    } else if (table.plan) {
      table.plan(condition_from_json(frame.head.at("condition")));
    }
  }
}

}  // namespace streammill::sql

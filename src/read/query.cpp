#include "read/query.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <list>
#include <set>
#include <utility>

#include "base/text.h"
#include "read/job.h"
#include "sql/outline.h"

namespace streammill {
namespace {

/// The table's own types are too narrow, as against its filter's.
class TableWidened : public std::exception {};

/// One topic as a table. Its types are guessed from the first page, which spares a pass whenever
/// they hold. A message that widens them has the query start again, so the answer is always that
/// of the types of every message read.
class Table {
 public:
  Table(Job& job, const ReadOptions& options) : job_(&job), topic_(job, options) {
    topic_.with_settled_filter([this] {
      Stream first(*this);
      if (const auto decoded = first.chunks.next(*job_->call)) types_ = decoded->chunk.findings;
      types_.include(topic_.searched());
    });
  }

  [[nodiscard]] const std::string& name() const { return topic_.name(); }
  [[nodiscard]] bool settled() const { return settled_; }
  /// Whether its types have been held against more than the first page.
  [[nodiscard]] bool proven() const { return settled_ || scanned_; }

  void settle() {
    if (std::exchange(settled_, true)) return;
    topic_.with_settled_filter([this] { types_ = topic_.survey(options(), Order::any); });
  }

  sql::Input input() {
    // DuckDB would fold a test on nothing but nulls, and never look at the rows.
    if (Layout(types_, options()).has_untyped_field()) settle();
    layout_.emplace(types_, options());
    scanned_ = false;
    // With no message at all, a query should find no rows rather than no columns.
    schema_ = types_.rows > 0 ? layout_->schema()
                              : with_null_columns(layout_->schema(), *options().query);
    warning_.clear();
    return {.schema = schema_,
            .open =
                [this] {
                  return [this, stream = std::make_shared<Stream>(*this)] { return next(*stream); };
                },
            .warn = [this](const std::string& warning) { inexact_.insert(warning); }};
  }

  [[nodiscard]] std::string warning() const {
    std::string all = warning_;
    for (const std::string& sentence : inexact_) all += " " + sentence;
    return std::string(trim(all));
  }

  /// For a query that failed: near names for its columns, and which are JSON text.
  [[nodiscard]] std::string hints(std::string_view error) const {
    std::string hints;
    for (const std::string& column : options().query->columns) {
      const bool missing = error.find(fmt("column \"{}\" not found", column)) != std::string::npos;
      if (missing) hints += did_you_mean(column, types_.skipped_keys);
    }
    return hints + " " + layout_->mixed_fields();
  }

 private:
  struct Stream {
    explicit Stream(Table& table)
        : pass(table.topic_.open(Order::any)),
          chunks(*pass->source, table.name(), table.options(), table.job_->budget) {}

    std::unique_ptr<Pass> pass;
    Chunks chunks;
    Findings findings;
  };

  [[nodiscard]] const DecodeOptions& options() const { return topic_.decode_options(); }

  std::shared_ptr<arrow::RecordBatch> next(Stream& stream) {
    scanned_ = true;
    std::optional<Decoded> decoded = stream.chunks.next(*job_->call);
    if (decoded) stream.findings.include(decoded->chunk.findings);
    // After every page, since a LIMIT may never ask for the next.
    warning_ = topic_.warning(*stream.pass, Layout(stream.findings, options()).warnings());
    if (!decoded) return nullptr;
    types_.include(decoded->chunk.findings);
    types_.include(topic_.searched());
    Layout layout(types_, options());
    if (!layout.agrees_with(*layout_)) throw TableWidened();
    layout_ = std::move(layout);
    return with_null_columns(*layout_->finish(std::move(decoded->chunk)), schema_);
  }

  Job* job_;
  Topic topic_;
  Findings types_;
  bool settled_ = false;
  bool scanned_ = false;
  std::optional<Layout> layout_;
  std::shared_ptr<arrow::Schema> schema_;
  std::string warning_;
  std::set<std::string> inexact_;
};

void open_tables(const sql::Outline& outline, ReadOptions options, Job& job,
                 std::list<Table>& tables) {
  options.decode.query = outline.names;
  for (const sql::TableName& wanted : outline.tables) {
    const auto twin = std::ranges::find_if(tables, [&](const Table& table) {
      return lower_case(table.name()) == lower_case(wanted.name);
    });
    if (twin != tables.end()) {
      throw sql::QueryError(
          fmt("the SQL names both {} and {}, which it cannot tell apart. Spell the topic one way.",
              in_quotes(twin->name()), in_quotes(wanted.name)),
          false);
    }
    if (wanted.defined_in_query &&
        !std::ranges::binary_search(job.broker->topics(*job.call), wanted.name)) {
      continue;
    }
    options.selection.topic = wanted.name;
    tables.emplace_back(job, options);
  }
}

/// Nothing if some type was too narrow and another try is due.
std::shared_ptr<arrow::Table> attempt(sql::Database& database, const std::string& statement,
                                      std::list<Table>& tables, bool may_guess_again, Call& call) {
  try {
    for (Table& table : tables) database.set_table(table.name(), table.input(), call);
    auto result = database.run(statement, call);
    if (std::ranges::all_of(tables, &Table::proven)) return result;
  } catch (const TableWidened&) {
    if (may_guess_again) return nullptr;
  } catch (const TypesWidened&) {
    if (may_guess_again) return nullptr;
  } catch (const sql::QueryError& error) {
    if (!error.depends_on_types()) throw;
    if (std::ranges::all_of(tables, &Table::settled)) {
      std::string hints;
      for (const Table& table : tables) hints += table.hints(error.what());
      throw sql::QueryError(std::string(trim(fmt("{}\n{}", error.what(), trim(hints)))), true);
    }
  } catch (const Error& error) {
    if (!cuts_short(error)) throw;
    throw Error(ErrorCode::incomplete_read, fmt("the query stopped short: {}", error.what()));
  }
  for (Table& table : tables) table.settle();
  return nullptr;
}

}  // namespace

ReadResult query(Broker& broker, const std::string& statement, ReadOptions options, Call& call) {
  constexpr int most_guesses = 3;
  Job job(broker, options, call);
  std::list<Table> tables;  // Before the database, whose passes refer to them.
  sql::Database database(job.budget);
  open_tables(sql::outline_query(database, statement, call), std::move(options), job, tables);

  ReadResult result;
  for (int guesses = 1; !result.table; ++guesses) {
    result.table = attempt(database, statement, tables, guesses < most_guesses, call);
  }
  std::vector<std::string> warnings;
  for (const Table& table : tables) {
    if (table.warning().empty()) continue;
    warnings.push_back(tables.size() > 1 ? fmt("{}: {}", table.name(), table.warning())
                                         : table.warning());
  }
  result.warning = join(warnings, " ");
  return result;
}

}  // namespace streammill

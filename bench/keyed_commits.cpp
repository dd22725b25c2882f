// Fills a keyed table of each size, then commits batches of changes to random keys to each in turn.
// Usage: keyed_commits BATCH COMMITS KEYS...
// Prints a line of JSON for each table, once it has checked the table's rows.

#include <arrow/array/array_primitive.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <numeric>
#include <random>

#include "base/arrow_status.h"
#include "base/text.h"
#include "engine/lake_access.h"
#include "lake/commit.h"
#include "lake/maintenance.h"
#include "lake/scan.h"
#include "land/keyed_writer.h"

namespace streammill {
namespace {

constexpr std::int64_t filling_batch = 200'000;
const std::vector<std::string> key_names{"order_id"};

template <class Work>
double milliseconds_of(const Work& work) {
  const auto started = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - started)
      .count();
}

lake::Table create_table(std::int64_t keys, Call& call) {
  lake::FieldId last_id = 0;
  lake::Definition definition{.properties = land::KeyedWriter::table_properties(key_names)};
  definition.schema.columns =
      arrow::schema({lake::with_new_ids(arrow::field("order_id", arrow::utf8()), last_id),
                     lake::with_new_ids(arrow::field("sequence", arrow::int64()), last_id),
                     lake::with_new_ids(arrow::field("email", arrow::utf8()), last_id)});
  definition.properties.emplace(lake::property::key, R"(["order_id"])");
  definition.properties.emplace(lake::property::cdc, "upsert");
  return lake::Table::create(open_lake(), lake::TableName::parse(fmt("keys_{}", keys)), definition,
                             call);
}

class KeyedTable {
 public:
  explicit KeyedTable(std::int64_t keys)
      : table_(create_table(keys, call_)), sequences_(static_cast<std::size_t>(keys)) {
    for (std::int64_t first = 0; first < keys; first += filling_batch) {
      std::vector<std::int64_t> some(
          static_cast<std::size_t>(std::min(filling_batch, keys - first)));
      std::iota(some.begin(), some.end(), first);
      commit(changes_to(some));
    }
    upkeep_.finish(table_, call_);
  }

  void change(std::size_t count) {
    std::uniform_int_distribution<std::int64_t> any(0, std::ssize(sequences_) - 1);
    std::vector<std::int64_t> keys(count);
    for (std::int64_t& key : keys) key = any(chance_);
    const land::ChangeGroup changes = changes_to(keys);
    commit_times_.push_back(milliseconds_of([&] { commit(changes); }));
    upkeep_time_ += milliseconds_of([&] { upkeep_.step(table_, call_); });
  }

  std::string figures() {
    check_rows();
    std::ranges::sort(commit_times_);
    const double total = std::accumulate(commit_times_.begin(), commit_times_.end(), upkeep_time_);
    return fmt(
        R"({{"median_ms":{},"slowest_ms":{},"mean_with_upkeep_ms":{},"index_bytes_a_key":{}}})",
        commit_times_[commit_times_.size() / 2], commit_times_.back(),
        total / static_cast<double>(commit_times_.size()), index_bytes_a_key_);
  }

 private:
  land::ChangeGroup changes_to(std::span<const std::int64_t> keys) {
    arrow::StringBuilder ids;
    arrow::Int64Builder sequences;
    arrow::StringBuilder emails;
    land::ChangeGroup changes;
    for (const std::int64_t key : keys) {
      sequences_[static_cast<std::size_t>(key)] = ++last_sequence_;
      check(ids.Append(fmt("O-{:09}", key)));
      check(sequences.Append(last_sequence_));
      check(emails.Append(fmt("user{}@example.com", chance_() % 1'000'000)));
      changes.messages.push_back(static_cast<land::MessageNumber>(changes.messages.size()));
    }
    changes.rows = arrow::RecordBatch::Make(
        table_.metadata().schema().columns, std::ssize(keys),
        {unwrap(ids.Finish()), unwrap(sequences.Finish()), unwrap(emails.Finish())});
    return changes;
  }

  void commit(const land::ChangeGroup& changes) {
    const lake::Schema schema = table_.metadata().schema();
    auto written = writer_.write(table_, schema, {&changes, 1}, "", call_);
    writer_.committed(lake::commit(
        table_, {.base_schema_id = schema.id, .added = std::move(written.files)}, call_));
    const auto [keys, bytes] = writer_.index_size();
    index_bytes_a_key_ =
        std::max(index_bytes_a_key_, static_cast<double>(bytes) / static_cast<double>(keys));
  }

  void check_rows() {
    const auto column = arrow::schema({table_.metadata().schema().columns->field(1)});
    std::vector<std::int64_t> found;
    for (const auto& task : lake::plan_scan(table_, table_.metadata().head(), nullptr, call_)) {
      lake::FileReader reader(table_, task, column, call_);
      while (const auto rows = reader.next(call_).batch) {
        const arrow::Int64Array values(rows->column_data(0));
        found.insert(found.end(), values.raw_values(), values.raw_values() + values.length());
      }
    }
    std::ranges::sort(found);
    std::ranges::sort(sequences_);
    if (found != sequences_) throw Error(ErrorCode::internal, "a table has the wrong rows.");
  }

  Call call_;
  lake::Table table_;
  land::KeyedWriter writer_{key_names};
  lake::Maintenance upkeep_;
  /// What each key's row should have.
  std::vector<std::int64_t> sequences_;
  std::int64_t last_sequence_ = 0;
  std::mt19937_64 chance_{sequences_.size()};

  std::vector<double> commit_times_;
  double upkeep_time_ = 0;
  double index_bytes_a_key_ = 0;
};

void run(const std::vector<std::string>& arguments) {
  if (arguments.size() < 3)
    throw Error(ErrorCode::invalid_argument, "give a batch size, a commit count and key counts.");
  std::vector<KeyedTable> tables;
  for (const std::string& keys : std::span(arguments).subspan(2))
    tables.emplace_back(std::stoll(keys));
  for (int left = std::stoi(arguments[1]); left > 0; --left) {
    for (KeyedTable& table : tables) table.change(std::stoul(arguments[0]));
  }
  for (KeyedTable& table : tables) std::cout << table.figures() << '\n';
}

}  // namespace
}  // namespace streammill

int main(int argc, char** argv) {
  try {
    streammill::run({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "keyed_commits: " << error.what() << '\n';
    return 1;
  }
}

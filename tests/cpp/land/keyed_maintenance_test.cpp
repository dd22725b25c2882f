#include <arrow/array/builder_primitive.h>

#include <map>
#include <random>

#include "lake/compact.h"
#include "lake/maintenance_fixture.h"
#include "land/keyed_writer.h"

namespace streammill::land {
namespace {

/// Upserts whose value is the number of their commit, with a pipeline's two steps after each.
class KeyedMaintenance : public lake::MaintainedTable {
 protected:
  struct Waste {
    std::int64_t data_files = 0;
    std::int64_t delete_files = 0;
    std::int64_t positions = 0;
  };

  void upsert(const Ids& keys) {
    arrow::Int64Builder key_column;
    arrow::Int64Builder values;
    ChangeGroup group;
    for (const std::int64_t key : keys) {
      check(key_column.Append(key));
      check(values.Append(model[key] = landed));
      group.messages.push_back(static_cast<MessageNumber>(group.messages.size()));
    }
    ++landed;
    const lake::Schema schema = table.metadata().schema();
    group.rows = arrow::RecordBatch::Make(schema.columns, std::ssize(keys),
                                          {unwrap(key_column.Finish()), unwrap(values.Finish())});
    const auto written = writer.write(table, schema, {&group, 1}, "", call);
    writer.committed(lake::commit(table, {.added = written.files}, call));
    if (maintenance.step(table, call)) maintenance.step(table, call);
  }

  /// The worst of each figure during that many commits of random keys.
  Waste churn(std::int64_t keys, int commits, std::size_t batch) {
    Ids all(static_cast<std::size_t>(keys));
    std::ranges::generate(all, [next = std::int64_t{0}]() mutable { return next++; });
    upsert(all);
    std::seed_seq seed{7};
    std::mt19937 random(seed);
    Waste worst;
    for (int done = 0; done < commits; ++done) {
      Ids some(batch);
      std::ranges::generate(some, [&] { return all[random() % all.size()]; });
      upsert(some);
      worst = {.data_files = std::max(worst.data_files, total("data-files")),
               .delete_files = std::max(worst.delete_files, total("delete-files")),
               .positions = std::max(worst.positions, total("position-deletes"))};
    }
    return worst;
  }

  [[nodiscard]] std::int64_t total(const std::string& what) const {
    return std::stoll(table.metadata().head()->summary.at("total-" + what));
  }

  void expect_the_models_rows() {
    const auto rows = read_back();
    const Ids keys = ids_in(*rows);
    const Ids values = ids_in(*unwrap(rows->RemoveColumn(0)));
    std::map<std::int64_t, std::int64_t> found;
    for (std::size_t row = 0; row < keys.size(); ++row) found[keys[row]] = values[row];
    EXPECT_EQ(keys.size(), model.size());
    EXPECT_TRUE(found == model);
  }

  lake::Table table =
      create({arrow::field("id", arrow::int64()), arrow::field("value", arrow::int64())}, {},
             {{std::string(lake::property::cdc), "upsert"}});
  KeyedWriter writer{{"id"}};
  std::map<std::int64_t, std::int64_t> model;
};

TEST_F(KeyedMaintenance, deletes_stay_fewer_than_the_rows_of_a_large_table) {
  const Waste worst = churn(250'000, 250, 5000);
  EXPECT_LE(worst.positions, 250'000);
  EXPECT_LE(worst.delete_files, 24);
  EXPECT_LE(worst.data_files, 32);
  expect_the_models_rows();

  lake::compact(table, call);
  EXPECT_EQ(total("delete-files"), 0);
  EXPECT_EQ(total("records"), 250'000);
  upsert({1, 2, 3});
  expect_the_models_rows();
}

TEST_F(KeyedMaintenance, a_few_hot_keys_leave_few_deletes) {
  const Waste worst = churn(100, 500, 50);
  EXPECT_LE(worst.positions, 1000);
  EXPECT_LE(worst.delete_files, 16);
  EXPECT_LE(worst.data_files, 16);
  maintain_later();
  EXPECT_EQ(stored(), needed());
  expect_the_models_rows();
}

}  // namespace
}  // namespace streammill::land

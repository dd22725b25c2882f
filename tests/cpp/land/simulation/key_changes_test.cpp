// Debezium's key changes, whose two halves reach their partitions at different times.

#include <arrow/array/array_binary.h>
#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <deque>
#include <map>

#include "base/text.h"
#include "lake/scan.h"
#include "land/pipeline.h"
#include "land/simulation/world.h"

namespace streammill::land::simulation {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

using Notes = std::multimap<std::int64_t, std::string>;

constexpr int partition_count = 3;

/// A database table of `id` and a large `note`, and a pipeline that lands its changes.
class Mirror {
 public:
  explicit Mirror(std::uint64_t seed) : world(seed, partition_count) { restart(); }

  void write(int id) {
    const std::string note = fmt("note {}", ++position_);
    source.erase(id);
    source.emplace(id, note);
    send(id, envelope("u", "after", id, note), {});
  }

  void move(int from, int to) {
    auto row = source.extract(from);
    row.key() = to;
    source.insert(std::move(row));
    ++position_;
    send(from, envelope("d", "before", from, ""), {{"__debezium.newkey", key_of(to)}});
    send(from, std::nullopt, {{"__debezium.newkey", key_of(to)}});
    send(to, envelope("c", "after", to, spec_.unavailable_value),
         {{"__debezium.oldkey", key_of(from)}});
  }

  /// The broker takes up to so many of the messages that are on their way to a partition.
  void deliver(int partition, int count = INT32_MAX) {
    for (auto& sent = sent_[partition]; count > 0 && !sent.empty(); --count, sent.pop_front())
      world.partitions[partition].push_back(sent.front());
  }

  void run(int steps, Duration each) {
    for (Call call; steps > 0; --steps) {
      world.shared.clock->advance(each);
      pipeline_->step(call);
    }
  }

  void restart() {
    spec_.rollover = {.age = Duration(2), .messages = 1 + world.below(6)};
    pipeline_.emplace(process_.broker(), process_.lake(), process_.lake(), spec_, meter_);
  }

  [[nodiscard]] Notes landed() const {
    Call call;
    Notes notes;
    auto table = lake::Table::open(world.shared.lake, spec_.tables.front(), call);
    for (const auto& task : plan_scan(table, table.metadata().head(), nullptr, call)) {
      lake::FileReader reader(table, task, table.metadata().schema().columns, call);
      while (const auto rows = reader.next(call).batch) {
        const arrow::Int64Array ids(rows->GetColumnByName("id")->data());
        const arrow::StringArray texts(rows->GetColumnByName("note")->data());
        for (std::int64_t row = 0; row < ids.length(); ++row)
          notes.emplace(ids.Value(row), texts.GetString(row));
      }
    }
    return notes;
  }

  World world;
  Notes source;
  std::vector<std::string> warnings;

 private:
  static std::string key_of(int id) { return fmt(R"({{"id":{}}})", id); }

  [[nodiscard]] std::string envelope(std::string_view op, std::string_view state, int id,
                                     const std::string& note) const {
    return fmt(R"({{"op":"{}","{}":{{"id":{},"note":"{}"}},"source":{{"lsn":{}}}}})", op, state, id,
               note, position_);
  }

  void send(int id, std::optional<std::string> value, decltype(Record::headers) headers) {
    sent_[id % partition_count].push_back(
        {.key = key_of(id), .value = std::move(value), .headers = std::move(headers)});
  }

  PipelineSpec spec_{
      .topic = "items", .tables = {lake::TableName::parse("items")}, .cdc = Cdc::debezium};
  Process process_{world};
  Meter meter_{{.warn = [this](const std::string& text) { warnings.push_back(text); }},
               process_.lake().clock};
  std::optional<Pipeline> pipeline_;
  std::map<int, std::deque<Record>> sent_;
  int position_ = 0;
};

TEST(KeyChanges, keep_their_values_through_lagging_partitions_and_restarts) {
  for (std::uint64_t seed = 0; seed < 15; ++seed) {
    SCOPED_TRACE(seed);
    Mirror mirror(seed);
    World& world = mirror.world;
    for (int turn = 0; turn < 80; ++turn) {
      const int id = world.below(10);
      const int other = world.below(10);
      if (mirror.source.contains(id) && !mirror.source.contains(other)) {
        mirror.move(id, other);
      } else if (mirror.source.size() < 5 || mirror.source.contains(id)) {
        mirror.write(id);
      }
      mirror.deliver(world.below(partition_count), world.below(6));
      mirror.run(world.below(4), Duration(1));
      if (world.below(20) == 0) mirror.restart();
    }
    for (int partition = 0; partition < partition_count; ++partition) mirror.deliver(partition);
    mirror.run(300, Duration(1));
    ASSERT_EQ(mirror.landed(), mirror.source);
    ASSERT_THAT(mirror.warnings, IsEmpty());
  }
}

TEST(KeyChanges, a_half_holds_up_only_its_own_partition_and_only_for_seconds) {
  Mirror mirror(1);
  mirror.write(1);
  mirror.deliver(1);
  mirror.move(1, 2);
  mirror.write(5);
  mirror.write(3);
  mirror.deliver(0);
  mirror.deliver(2);
  mirror.run(40, Duration(100));
  EXPECT_THAT(mirror.landed(), ElementsAre(Pair(1, "note 1"), Pair(3, "note 4")));
  EXPECT_THAT(mirror.warnings, IsEmpty());

  mirror.run(40, Duration(100));
  EXPECT_THAT(mirror.landed(), ElementsAre(Pair(1, "note 1"), Pair(2, "note 1"), Pair(3, "note 4"),
                                           Pair(5, "note 3")));
  EXPECT_THAT(mirror.warnings, ElementsAre(HasSubstr("came without the delete")));
}

}  // namespace
}  // namespace streammill::land::simulation

#include <map>
#include <random>

#include "lake/compact.h"
#include "lake/maintenance/compaction.h"
#include "lake/maintenance_fixture.h"
#include "lake/retype.h"
#include "lake/rewind.h"

namespace streammill::lake {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::SizeIs;

/// Counts the work of commits, which is the same on every machine.
class CountingStore : public MemoryStore {
 public:
  void write(const std::string& location, std::string_view bytes, Call& call) override {
    ++writes;
    bytes_written += std::ssize(bytes);
    MemoryStore::write(location, bytes, call);
  }

  std::int64_t writes = 0;
  std::int64_t bytes_written = 0;
};

class Growth : public MaintainedTable {
 protected:
  using Figures = std::map<std::string, std::int64_t>;

  void SetUp() override {
    memory.files = store;
    memory.lake.files = store;
    memory.lake.catalog = pointer_catalog(memory.pointers, "memory://lake", store, memory.clock);
  }

  /// The greatest sizes during these commits, and the sum of their work.
  Figures measure(Table& table, int commits, Duration pause) {
    store->writes = store->bytes_written = 0;
    store->reads = store->bytes_read = 0;
    Figures figures;
    const auto note = [&](const char* what, std::int64_t value) {
      figures[what] = std::max(figures[what], value);
    };
    for (int done = 0; done < commits; done += 5) {
      land(table, 5, pause);
      const Metadata& metadata = table.metadata();
      note("versions", std::ssize(metadata.snapshots));
      note("live files", std::ssize(live_files(table, metadata.head(), call)));
      note("manifests", std::ssize(*table.manifests(*metadata.head(), call)));
      note("metadata bytes", store->read(metadata.file, std::nullopt, call)->size());
      if (done % 50 == 0) note("stored files", std::ssize(store->list(metadata.location, call)));
    }
    note("files written", store->writes);
    note("bytes written", store->bytes_written);
    note("files read", store->reads);
    note("bytes read", store->bytes_read);
    return figures;
  }

  /// Anything that followed the number of commits would have grown by 40% or more.
  static void expect_level(const Figures& earlier, const Figures& later) {
    for (const auto& [what, value] : later) {
      EXPECT_LE(value, earlier.at(what) + std::max<std::int64_t>(earlier.at(what) / 10, 3)) << what;
    }
  }

  std::shared_ptr<CountingStore> store = std::make_shared<CountingStore>();
};

TEST_F(Growth, has_stopped_after_five_thousand_small_commits) {
  Table table = create_ids();
  land(table, 1000, 5s);
  const Figures earlier = measure(table, 1000, 5s);
  land(table, 2000, 5s);
  const Figures later = measure(table, 1000, 5s);

  expect_level(earlier, later);
  EXPECT_LE(later.at("versions"), 130);
  EXPECT_LE(later.at("live files"), 16);
  EXPECT_LE(later.at("manifests"), 16);
  EXPECT_EQ(ids(), landed_ids());
}

TEST_F(Growth, of_hourly_versions_stops_after_a_week) {
  Table table = create_ids();
  land(table, 180, 1h);
  const Figures earlier = measure(table, 100, 1h);
  expect_level(earlier, measure(table, 100, 1h));
  EXPECT_GE(table.metadata().snapshots.size(), 168);
  maintain_later();
  EXPECT_EQ(stored(), needed());
}

class Compacting : public MaintainedTable {
 protected:
  std::vector<FileTask> tasks(Table& table) {
    return plan_scan(table, table.metadata().head(), nullptr, call);
  }

  /// Has `rival` commit between the rewrite of all the table's files and its commit.
  void compact_around(Table& table, const std::function<void(Table&)>& rival) {
    Surveyor surveyor;
    const Survey survey = surveyor.survey(table, call);
    Compaction compaction(table, plan_everything(survey, table.metadata(), INT64_MAX, {}));
    Effort effort = Effort::unlimited();
    compaction.advance(effort, call);
    Table other = reopen();
    rival(other);
    compaction.commit_to(table, surveyor, call);
  }

  void delete_row(Table& table, std::size_t file, std::int64_t row) {
    const Deletes deletes{{tasks(table).at(file).data->file.path, {row}}};
    commit(table, {.added = {write_deletes(table, deletes, {}, call)}}, call);
  }
};

TEST_F(Compacting, keeps_its_rows_before_those_that_a_rival_adds_meanwhile) {
  Table table = create_ids();
  land(table, 3);
  compact_around(table, [&](Table& rival) { append(rival, "[[3]]"); });
  EXPECT_THAT(ids(), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(tasks(table), SizeIs(2));
}

TEST_F(Compacting, is_abandoned_without_trace_if_a_rival_changes_its_inputs) {
  using Rival = std::function<void(Table&)>;
  const std::vector<std::pair<Rival, Ids>> rivals{
      {[&](Table& rival) { delete_row(rival, 1, 0); }, {0, 2}},
      {[&](Table& rival) { compact(rival, call); }, {0, 1, 2}},
      {[&](Table& rival) { commit(rival, {.removes_all = true}, call); }, {}},
      {[&](Table& rival) { rewind(rival, rival.metadata().snapshots[0].id, call); }, {0}},
      {[&](Table& rival) { retype(rival, "n", "string", call); }, {0, 1, 2}}};
  for (const auto& each : rivals) {
    Table table = create({arrow::field("id", arrow::int64()), arrow::field("n", arrow::int64())});
    for (int id = 0; id < 3; ++id) append(table, fmt("[[{}, 1]]", id));
    EXPECT_THAT([&] { compact_around(table, each.first); }, throws(ErrorCode::commit_conflict));
    EXPECT_EQ(ids(), each.second);
    EXPECT_EQ(stored(), needed());
    for (const std::string& path : stored()) memory.files->remove(path, call);
    memory.lake.catalog->drop(name, call);
  }
}

TEST_F(Compacting, takes_bounded_steps_between_which_others_commit) {
  Table table = create_ids();
  for (int file = 0; file < 8; ++file) {
    std::vector<std::string> rows;
    while (rows.size() < 50'000) rows.push_back(fmt("[{}]", landed++));
    append(table, fmt("[{}]", join(rows, ",")));
  }
  int steps = 0;
  for (; maintenance.step(table, call); ++steps) append(table, fmt("[[{}]]", landed++));
  EXPECT_GE(steps, 3);
  EXPECT_EQ(tasks(table).at(0).data->file.rows, 400'000);
  EXPECT_EQ(ids(), landed_ids());
}

TEST_F(Compacting, leaves_a_table_with_equality_deletes_alone) {
  Table table = create_ids();
  std::vector<DataFile> deletes = write(table, "[[1]]");
  deletes[0].content = Content::equality_deletes;
  deletes[0].equality_ids = {1};
  commit(table, {.added = deletes}, call);
  land(table, 20);
  EXPECT_THAT(live_files(table, table.metadata().head(), call), SizeIs(21));
  EXPECT_THAT([&] { compact(table, call); }, throws(ErrorCode::unsupported_table, "equality"));
}

TEST_F(Compacting, never_loses_a_row_or_a_file_among_rivals_with_stale_views) {
  create_ids();
  std::vector<std::pair<Table, Maintenance>> writers;
  while (writers.size() < 3) writers.emplace_back(reopen(), Maintenance());
  std::seed_seq seed{6};
  std::mt19937 random(seed);
  for (int turn = 1; turn <= 900; ++turn) {
    auto& [table, upkeep] = writers[random() % writers.size()];
    memory.clock->advance(1s * (random() % 60));
    if (random() % 2 == 0) {
      append(table, fmt("[[{}]]", landed++));
    } else {
      upkeep.step(table, call);
    }
    if (turn % 100 != 0) continue;
    ASSERT_EQ(ids(), landed_ids());
    ASSERT_TRUE(std::ranges::includes(stored(), needed()));
  }
  maintain_later();
  EXPECT_EQ(stored(), needed());
}

class AgeLimited : public MaintainedTable {
 protected:
  /// Rows whose ids count up, and which are that many hours old.
  void append_aged(const std::vector<std::optional<int>>& hours) {
    std::vector<std::string> rows;
    for (const std::optional<int>& age : hours) {
      const std::chrono::microseconds time =
          (memory.clock->now() - (1h * age.value_or(0))).time_since_epoch();
      rows.push_back(fmt("[{}, {}]", landed++, age ? std::to_string(time.count()) : "null"));
    }
    append(table, fmt("[{}]", join(rows, ",")));
  }

  Ids ids_after(Duration wait) {
    memory.clock->advance(wait);
    while (maintenance.step(table, call)) call.check();
    return ids();
  }

  Table table =
      create({arrow::field("id", arrow::int64()),
              arrow::field("at", arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"))},
             {},
             {{std::string(property::event_time), "at"},
              {std::string(property::max_age_ms), std::to_string(Duration(80h).count())}});
};

TEST_F(AgeLimited, rows_go_as_time_passes_within_an_eighth_of_the_limit) {
  append_aged({79, 78});
  append_aged({79, 1, std::nullopt});
  EXPECT_THAT(ids_after(59min), ElementsAre(0, 1, 2, 3, 4));
  EXPECT_THAT(ids_after(2h), ElementsAre(2, 3, 4));
  EXPECT_THAT(ids_after(9h), ElementsAre(3, 4));
  EXPECT_THAT(ids_after(1000h), ElementsAre(4));
}

TEST_F(AgeLimited, a_limit_that_a_rival_has_raised_takes_no_row) {
  append_aged({100, 1});
  reopen().update({.set_properties = {{std::string(property::max_age_ms), "999000000000"}}}, call);
  EXPECT_THAT(ids_after(0s), ElementsAre(0, 1));
}

}  // namespace
}  // namespace streammill::lake

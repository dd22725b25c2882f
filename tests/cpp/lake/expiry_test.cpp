#include "lake/maintenance/expiry.h"

#include <nlohmann/json.hpp>

#include "lake/maintenance/deletion_lists.h"
#include "lake/maintenance_fixture.h"
#include "lake/purge.h"
#include "lake/rewind.h"
#include "lake/staging.h"

namespace streammill::lake {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::SizeIs;

/// A snapshot each minute for ten days, whose ids count from 1.
class Retention : public testing::Test {
 protected:
  static constexpr SnapshotId last = 14'400;

  void SetUp() override {
    for (SnapshotId id = 1; id <= last; ++id) {
      table.snapshots.push_back({.id = id,
                                 .parent = id > 1 ? std::optional(id - 1) : std::nullopt,
                                 .sequence = id,
                                 .time = TimePoint(1min * (id - 1))});
    }
    table.refs["main"] = {.snapshot = last};
  }

  [[nodiscard]] std::set<SnapshotId> kept() const {
    std::set<SnapshotId> ids;
    for (const Snapshot& snapshot : table.snapshots) ids.insert(snapshot.id);
    for (const Snapshot& gone : expirable_snapshots(table, table.snapshots.back().time)) {
      ids.erase(gone.id);
    }
    return ids;
  }

  /// With the last of each hour for a week.
  static std::set<SnapshotId> latest(int count, std::set<SnapshotId> ids = {}) {
    for (SnapshotId back = 0; back < count; ++back) ids.insert(last - back);
    for (SnapshotId hour = 0; hour < 168; ++hour) ids.insert(last - (hour * 60));
    return ids;
  }

  Metadata table;
};

TEST_F(Retention, keeps_the_last_hundred_and_one_an_hour_for_a_week) {
  EXPECT_EQ(kept(), latest(100));
}

TEST_F(Retention, keeps_tags_branches_and_what_is_staged) {
  table.refs["audited"] = {.snapshot = 500, .is_tag = true};
  table.refs["trial"] = {.snapshot = 3};
  table.snapshots[999].summary["wap.id"] = "forgotten";
  table.snapshots[13'000].summary["wap.id"] = "waiting";
  EXPECT_EQ(kept(), latest(100, {1, 2, 3, 500, 13'001}));
}

TEST_F(Retention, keeps_more_if_the_table_or_its_main_branch_asks) {
  table.properties = {{"history.expire.min-snapshots-to-keep", "5"}};
  EXPECT_EQ(kept(), latest(100));
  table.properties = {{"history.expire.min-snapshots-to-keep", "250"}};
  EXPECT_EQ(kept(), latest(250));
  table.properties = {{"history.expire.max-snapshot-age-ms", "18000000"}};
  EXPECT_EQ(kept(), latest(300));
  table.rest = std::make_shared<nlohmann::json>(
      nlohmann::json::parse(R"({"refs": {"main": {"max-snapshot-age-ms": 36000000}}})"));
  EXPECT_EQ(kept(), latest(600));
}

TEST(PathWithin, follows_every_spelling_and_never_leaves_the_location) {
  const Metadata local{.location = "file:///lake/t"};
  for (const char* path : {"file:///lake/t/data/a", "file:/lake/t/data/a", "/lake/t/data/a"}) {
    EXPECT_EQ(path_within(local, path), "data/a");
  }
  for (const char* path : {"/lake/t2/a", "/lake/t/../u/a", "/lake/t/", "s3://lake/t/a"}) {
    EXPECT_EQ(path_within(local, path), std::nullopt) << path;
  }
  EXPECT_EQ(path_within({.location = "s3a://lake/t"}, "s3://lake/t/a"), "a");
}

class Deletion : public MaintainedTable {
 protected:
  Table table = create_ids();
};

TEST_F(Deletion, waits_an_hour_and_then_leaves_exactly_what_versions_need) {
  land(table, 1);
  const std::vector<FileTask> reading = plan_scan(table, table.metadata().head(), nullptr, call);
  const SnapshotId first = table.metadata().head()->id;
  while (table.metadata().snapshot(first) != nullptr && landed < 200) land(table, 1);
  ASSERT_EQ(table.metadata().snapshot(first), nullptr);

  memory.clock->advance(59min);
  Maintenance().finish(table, call);
  EXPECT_TRUE(stored().contains(reading[0].data->file.path));
  maintain_later();
  EXPECT_FALSE(stored().contains(reading[0].data->file.path));
  EXPECT_EQ(stored(), needed());
  EXPECT_EQ(ids(), landed_ids());
}

TEST_F(Deletion, spares_a_listed_file_that_is_referred_to_again) {
  const std::vector<DataFile> files = write(table, "[[-1]]");
  commit(table, {.added = files}, call);
  commit(table, {.removes_all = true}, call);
  land(table, 130);
  ASSERT_FALSE(needed().contains(files[0].path));

  commit(table, {.added = files, .removes_all = true}, call);
  maintain_later();
  EXPECT_THAT(ids(), ElementsAre(-1));
}

TEST_F(Deletion, spares_the_files_of_an_expiry_that_was_never_committed) {
  land(table, 130);
  std::set<std::string> all = needed();
  std::erase_if(all, [](const std::string& path) { return path.ends_with(".json"); });
  write_deletion_list(table, std::vector(all.begin(), all.end()), memory.clock->now(), call);
  maintain_later();
  EXPECT_EQ(stored(), needed());
}

TEST_F(Deletion, spares_what_a_slow_rival_has_yet_to_commit) {
  land(table, 10);
  Table rival = reopen();
  const std::vector<DataFile> files = write(rival, "[[-1]]");
  land(table, 200);
  maintain_later();
  commit(rival, {.added = files}, call);
  Maintenance().finish(rival, call);
  Ids expected = landed_ids();
  expected.push_back(-1);
  EXPECT_EQ(ids(), expected);
}

TEST_F(Deletion, spares_what_a_rewind_has_brought_back) {
  land(table, 5);
  const SnapshotId early = table.metadata().head()->id;
  land(table, 60);
  rewind(table, early, call);
  landed = 5;
  for (int version = 0; version < 150; ++version) commit(table, {}, call);
  maintain_later();
  ASSERT_EQ(reopen().metadata().snapshot(early), nullptr);
  EXPECT_EQ(ids(), landed_ids());
  EXPECT_EQ(stored(), needed());
}

TEST_F(Deletion, spares_files_outside_the_location) {
  const Schema schema = table.metadata().schema();
  Table other = Table::create(memory.lake, TableName::parse("other"), {.schema = schema}, call);
  const std::vector<DataFile> borrowed = write(other, "[[-1]]");
  commit(other, {.added = borrowed}, call);
  const auto others = memory.files->list(other.metadata().location, call);

  commit(table, {.added = borrowed}, call);
  land(table, 150);
  maintain_later();
  ASSERT_FALSE(needed().contains(borrowed[0].path));
  commit(table, {.added = borrowed}, call);
  purge(table, call);
  EXPECT_THAT(stored(), testing::ElementsAreArray(others));
}

TEST_F(Deletion, stops_once_garbage_collection_is_turned_off) {
  land(table, 130);
  table.update({.set_properties = {{"gc.enabled", "false"}}}, call);
  std::set<std::string> before = stored();
  std::erase_if(before, [](const std::string& path) { return path.ends_with(".json"); });
  const std::size_t versions = table.metadata().snapshots.size();
  land(table, 50);
  maintain_later();
  EXPECT_GE(reopen().metadata().snapshots.size(), versions + 50);
  EXPECT_EQ(purge(table, call), 0);
  EXPECT_THAT(stored(), IsSupersetOf(before));
}

TEST_F(Deletion, deletes_nothing_while_a_kept_version_cannot_be_read) {
  land(table, 130);
  const Snapshot kept = table.metadata().snapshots.front();
  memory.files->remove(kept.manifest_list, call);
  const std::set<std::string> before = stored();
  EXPECT_THAT([&] { maintain_later(); }, throws(ErrorCode::unsupported_table, kept.manifest_list));
  EXPECT_THAT(stored(), IsSupersetOf(before));
}

TEST_F(Deletion, a_drop_takes_what_waits_too) {
  land(table, 150);
  ASSERT_THAT(deletion_lists(table, call), SizeIs(testing::Gt(0)));
  purge(table, call);
  EXPECT_THAT(stored(), IsEmpty());
}

TEST_F(Deletion, a_rebuild_leaves_no_file_behind_whether_or_not_it_ends) {
  land(table, 3);
  for (const bool ends : {false, true}) {
    {
      Staging staging(memory.lake, {&name, 1}, call);
      Table staged =
          Table::create(staging.lake(), name, {.schema = table.metadata().schema()}, call);
      landed = 0;
      land(staged, 150, 1min);
      EXPECT_THAT(ids(), ElementsAre(0, 1, 2));
      if (ends) staging.publish(name, call);
    }
    EXPECT_EQ(stored(), needed());
  }
  EXPECT_EQ(ids(), landed_ids());
}

}  // namespace
}  // namespace streammill::lake

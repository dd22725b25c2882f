#include <algorithm>
#include <deque>
#include <random>

#include "base/text.h"
#include "lake/format_fixture.h"

namespace streammill::lake {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Key;
using testing::Not;
using testing::Pair;

/// Each swap takes the next script, which decides when to really swap and what to answer.
class ScriptedPointers : public MemoryPointers {
 public:
  using Swap = std::function<bool()>;

  bool compare_and_swap(const TableName& name, const std::optional<std::string>& from,
                        const std::string& to, Call& call) override {
    const Swap real = [=, this, &call] {
      return MemoryPointers::compare_and_swap(name, from, to, call);
    };
    if (scripts.empty()) return real();
    const auto script = std::move(scripts.front());
    scripts.pop_front();
    return script(real);
  }

  std::deque<std::function<bool(const Swap&)>> scripts;
};

Error no_reply() { return {ErrorCode::commit_unknown, "no reply"}; }

class Commits : public FormatTest {
 protected:
  static Table start(MemoryLake& parts, const std::shared_ptr<Pointers>& scripted) {
    parts.lake.catalog = pointer_catalog(scripted, "memory://lake", parts.files, parts.clock);
    Call starting;
    return Table::create(parts.lake, TableName::parse("orders"),
                         {numbered_schema({arrow::field("id", arrow::int64())})}, starting);
  }

  void rival_appends(const std::string& json) {
    Table rival = reopen();
    append(rival, json);
  }

  [[nodiscard]] const Snapshot& head() const { return *table.metadata().head(); }

  /// The data files and manifests that no snapshot has.
  std::vector<std::string> orphans() {
    Table fresh = reopen();
    std::set<std::string> used;
    for (const Snapshot& snapshot : fresh.metadata().snapshots) {
      used.insert(snapshot.manifest_list);
      const auto manifests = fresh.manifests(snapshot, call);
      for (const Manifest& manifest : *manifests) used.insert(manifest.path);
      for (const LiveFile& live : live_files(fresh, &snapshot, call)) used.insert(live->file.path);
    }
    auto paths = memory.files->list(fresh.metadata().location, call);
    std::erase_if(paths,
                  [&](const auto& at) { return at.ends_with(".json") || used.contains(at); });
    return paths;
  }

  std::shared_ptr<ScriptedPointers> pointers = std::make_shared<ScriptedPointers>();
  Table table = start(memory, pointers);
};

TEST_F(Commits, every_file_is_synced_before_the_catalog_moves) {
  pointers->scripts.emplace_back([&](const auto& swap) {
    EXPECT_THAT(memory.files->unsynced(), IsEmpty());
    return swap();
  });
  append(table, "[[1]]");
  EXPECT_THAT(pointers->scripts, IsEmpty());
}

TEST_F(Commits, a_summary_has_the_operation_the_totals_and_the_checkpoints) {
  const auto first = write(table, "[[1], [2]]");
  const auto checkpoints = [](Table&, Update& update) {
    update.set_properties = {
        {"streammill.checkpoint.a", "1"}, {"streammill.checkpoint.b", "2"}, {"x", "3"}};
  };
  commit(table, {.added = first, .prepare = checkpoints}, call);
  EXPECT_THAT(head().summary,
              IsSupersetOf({Pair("operation", "append"), Pair("added-records", "2")}));
  EXPECT_THAT(head().summary, Not(Contains(Key("x"))));

  const DataFile deletes = write_deletes(table, {{first[0].path, {0}}}, {}, call);
  commit(table, {.added = {deletes}}, call);
  EXPECT_THAT(head().summary,
              IsSupersetOf({Pair("operation", "delete"), Pair("total-position-deletes", "1")}));

  commit(
      table,
      {.added = write(table, "[[2]]"),
       .removed = {first[0].path, deletes.path},
       .keeps_rows = true,
       .prepare = [](Table&,
                     Update& update) { update.removed_properties = {"streammill.checkpoint.a"}; }},
      call);
  EXPECT_THAT(
      head().summary,
      IsSupersetOf({Pair("operation", "replace"), Pair("total-records", "1"),
                    Pair("total-delete-files", "0"), Pair("streammill.checkpoint.b", "2")}));
  EXPECT_THAT(head().summary, Not(Contains(Key("streammill.checkpoint.a"))));

  commit(table, {.added = write(table, "[[3]]"), .removes_all = true}, call);
  EXPECT_THAT(head().summary,
              IsSupersetOf({Pair("operation", "overwrite"), Pair("total-data-files", "1")}));
  EXPECT_THAT(ids(), ElementsAre(3));
}

TEST_F(Commits, a_retry_builds_on_the_winner_and_inherits_its_sequence_number) {
  rival_appends("[[1]]");
  std::vector<std::int64_t> bases;
  const auto note = [&](const Table& base, Update&) {
    bases.push_back(base.metadata().last_sequence);
  };
  commit(table, {.added = write(table, "[[2]]"), .prepare = note}, call);

  EXPECT_THAT(bases, ElementsAre(0, 1));
  EXPECT_THAT(ids(), ElementsAre(1, 2));
  EXPECT_THAT(orphans(), IsEmpty());
  Table fresh = reopen();
  EXPECT_EQ(live_files(fresh, &head(), call).back()->sequence, 2);
  EXPECT_EQ(live_files(table, &head(), call).back()->sequence, 2);
  EXPECT_EQ(fresh.manifests(head(), call)->front().min_sequence, 2);
}

TEST_F(Commits, a_commit_that_is_ruled_out_leaves_nothing_behind) {
  const auto first = write(table, "[[1]]");
  commit(table, {.added = first}, call);
  Table rival = reopen();
  commit(rival, {.removed = {first[0].path}}, call);
  EXPECT_THAT(
      [&] { commit(table, {.added = write(table, "[[2]]"), .removed = {first[0].path}}, call); },
      throws(ErrorCode::commit_conflict, "has removed"));

  Schema wider =
      numbered_schema({arrow::field("id", arrow::int64()), arrow::field("b", arrow::utf8())});
  wider.id = 1;
  commit(rival, {.schema = wider}, call);
  EXPECT_THAT([&] { append(table, "[[3]]"); }, throws(ErrorCode::commit_conflict, "the columns"));

  pointers->scripts.emplace_back(
      [](const auto&) -> bool { throw Error(ErrorCode::storage, "down"); });
  EXPECT_THAT([&] { append(table, "[[4, null]]"); }, throws(ErrorCode::storage));

  pointers->scripts.assign(100, [](const auto&) { return false; });
  EXPECT_THAT([&] { append(table, "[[5, null]]"); },
              throws(ErrorCode::commit_conflict, "30 tries"));
  EXPECT_THAT(ids(), IsEmpty());
  EXPECT_THAT(orphans(), IsEmpty());
}

TEST_F(Commits, a_lost_reply_commits_once) {
  pointers->scripts.emplace_back([&](const auto& swap) -> bool {
    swap();
    rival_appends("[[2]]");
    throw no_reply();
  });
  const SnapshotId ours = append(table, "[[1]]");
  EXPECT_EQ(head().parent, ours);
  EXPECT_THAT(ids(), ElementsAre(1, 2));
}

TEST_F(Commits, a_request_that_is_proven_lost_is_sent_again) {
  pointers->scripts.emplace_back([&](const auto&) -> bool {
    rival_appends("[[1]]");
    throw no_reply();
  });
  append(table, "[[2]]");
  EXPECT_THAT(ids(), ElementsAre(1, 2));
  EXPECT_THAT(orphans(), IsEmpty());
}

TEST_F(Commits, a_request_that_may_yet_arrive_keeps_its_files) {
  ScriptedPointers::Swap late;
  pointers->scripts.emplace_back([&](const auto& swap) -> bool {
    late = swap;
    throw no_reply();
  });
  EXPECT_THAT([&] { append(table, "[[1]]"); }, throws(ErrorCode::commit_unknown, "no reply"));
  ASSERT_TRUE(late());
  EXPECT_THAT(ids(), ElementsAre(1));
}

TEST_F(Commits, a_snapshot_that_may_have_expired_is_not_committed_again) {
  pointers->scripts.emplace_back([&](const auto& swap) -> bool {
    swap();
    Table rival = reopen();
    const SnapshotId ours = rival.metadata().head()->id;
    const SnapshotId next = append(rival, "[[2]]");
    append(rival, "[[3]]");
    rival.update({.expired = {ours, next}}, call);
    throw no_reply();
  });
  EXPECT_THAT([&] { append(table, "[[1]]"); }, throws(ErrorCode::commit_unknown));
  EXPECT_THAT(ids(), ElementsAre(1, 2, 3));
}

TEST_F(Commits, an_interrupt_during_the_request_removes_nothing) {
  pointers->scripts.emplace_back([](const auto& swap) -> bool {
    swap();
    throw std::runtime_error("interrupted");
  });
  EXPECT_THROW(append(table, "[[1]]"), std::runtime_error);
  EXPECT_THAT(ids(), ElementsAre(1));
}

TEST_F(Commits, time_never_goes_back) {
  append(table, "[[1]]");
  const TimePoint first = head().time;
  memory.clock->advance(-std::chrono::hours(1));
  append(table, "[[2]]");
  EXPECT_EQ(head().time, first);
}

TEST_F(Commits, a_restored_snapshot_has_its_deletes_again) {
  const auto first = write(table, "[[1], [2]]");
  commit(table, {.added = first}, call);
  const SnapshotId wanted =
      commit(table, {.added = {write_deletes(table, {{first[0].path, {0}}}, {}, call)}}, call);
  commit(table, {.added = write(table, "[[3]]"), .removes_all = true}, call);
  commit(table, {.restores = wanted}, call);
  EXPECT_THAT(ids(), ElementsAre(2));
  EXPECT_EQ(head().summary.at("total-records"), "2");
}

TEST_F(Commits, manifests_stay_few_and_none_is_read_back) {
  std::size_t most = 0;
  Ids expected;
  for (int id = 0; id < 140; ++id) {
    const auto expire = [](const Table& base, Update& update) {
      const auto& snapshots = base.metadata().snapshots;
      if (snapshots.size() > 1) update.expired = {snapshots.front().id};
    };
    commit(table, {.added = write(table, fmt("[[{}]]", id)), .prepare = expire}, call);
    expected.push_back(id);
    most = std::max(most, table.manifests(head(), call)->size());
  }
  EXPECT_LE(most, 18);
  EXPECT_EQ(live_files(table, &head(), call).size(), 140);
  EXPECT_EQ(memory.files->reads, 0);
  EXPECT_EQ(ids(), expected);
}

TEST_F(Commits, a_removal_rewrites_only_its_manifest_which_is_dropped_once_empty) {
  const auto first = write(table, "[[1]]");
  commit(table, {.added = first}, call);
  append(table, "[[2]]");
  const std::string other = table.manifests(head(), call)->front().path;
  commit(table, {.removed = {first[0].path}}, call);
  EXPECT_EQ(table.manifests(head(), call)->size(), 2);
  commit(table, {}, call);
  EXPECT_THAT(*table.manifests(head(), call), ElementsAre(testing::Field(&Manifest::path, other)));
}

TEST_F(Commits, the_cache_keeps_what_the_head_needs_and_little_else) {
  append(table, "[[1]]");
  const Manifest unused{.path = "memory://unused"};
  table.remember(unused.path, std::vector<Entry>(1));
  const std::weak_ptr<const std::vector<Entry>> cached = table.entries(unused, call);
  for (int i = 0; i < 40; ++i) {
    table.remember(fmt("memory://{}", i), Deletes{{"file", Ids(131'072)}});
  }
  EXPECT_TRUE(cached.expired());
  EXPECT_EQ(live_files(table, &head(), call).size(), 1);
  EXPECT_EQ(memory.files->reads, 0);
}

TEST_F(Commits, a_manifest_that_is_cut_anywhere_is_refused) {
  append(table, "[[1]]");
  for (const std::string& path :
       {table.manifests(head(), call)->front().path, head().manifest_list}) {
    const std::string whole = memory.files->read(path, std::nullopt, call)->ToString();
    for (std::size_t size = whole.size() - 250; size < whole.size(); ++size) {
      memory.files->write(path, whole.substr(0, size), call);
      ASSERT_THAT([&] { ids(); }, throws(ErrorCode::unsupported_table, path)) << size;
    }
    memory.files->write(path, whole, call);
  }
}

TEST_F(Commits, a_damaged_manifest_is_read_or_refused) {
  append(table, "[[1]]");
  const Manifest manifest = table.manifests(head(), call)->front();
  const std::string whole = memory.files->read(manifest.path, std::nullopt, call)->ToString();
  std::mt19937 random(static_cast<unsigned>(whole.size()));
  int refused = 0;
  for (int round = 0; round < 1000; ++round) {
    std::string bytes = whole;
    const std::size_t span = round % 2 == 0 ? bytes.size() : 200;
    bytes[bytes.size() - 1 - (random() % span)] = static_cast<char>(random());
    try {
      decode_manifest(bytes, manifest, table.metadata());
    } catch (const Error& error) {
      ASSERT_EQ(error.code(), ErrorCode::unsupported_table) << error.what();
      ++refused;
    }
  }
  EXPECT_GT(refused, 300);
}

TEST_F(Commits, a_table_that_was_dropped_is_not_taken_for_its_successor) {
  memory.lake.catalog->drop(name, call);
  start(memory, pointers);
  EXPECT_THAT([&] { append(table, "[[1]]"); }, throws(ErrorCode::table_not_found, "dropped"));
  EXPECT_THAT([&] { Table::open(memory.lake, TableName::parse("order"), call); },
              throws(ErrorCode::table_not_found, "Did you mean 'default.orders'"));
}

}  // namespace
}  // namespace streammill::lake

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <future>
#include <latch>

#include "base/descriptor.h"
#include "lake/query/sandboxed.h"
#include "lake/write.h"
#include "sql/busy.h"
#include "sql/sandbox/pool.h"
#include "sql/sandbox_fixture.h"
#include "support/memory_lake.h"

namespace streammill::sql {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr const char* endless =
    "with recursive r(n) as (select 1 union all select n from r) select count(*) from r";
constexpr const char* total = "select sum(amount) as n from orders";

TEST_F(SandboxTest, GroupsAndJoinsSegments) {
  EXPECT_EQ(rows("select region, sum(amount) as n from orders group by 1 order by 1"),
            R"({"region":"eu","n":5}{"region":"us","n":2})");
  EXPECT_EQ(rows(R"(select amount from ORDERS join "user-events" using (region);)"),
            R"({"amount":2})");
  EXPECT_EQ(rows("select count(*) as n from orders a, Orders b"), R"({"n":9})");
  EXPECT_THAT(rows("describe orders"), HasSubstr("BIGINT"));
}

TEST_F(SandboxTest, ManyRowsComeWholeAndInOrder) {
  limit({.max_rows = 1'000'000});
  const std::string made =
      "select n, if(n % 7 = 0, null, repeat('é', n % 5) || repeat('x', n % 11)) as word, "
      "if(n % 5 = 0, null, n / 4) as share, [n] as list from range(300000) t(n)";
  const std::shared_ptr<arrow::Table> source = unwrap(answer(made).rows->CombineChunks());
  arrow::TableBatchReader batches(*source);
  batches.set_chunksize(5003);
  add("orders", unwrap(batches.ToRecordBatches()));
  EXPECT_TRUE(answer("from orders").rows->Equals(*source));
  const std::string sums =
      "select word, sum(n), sum(share), sum(list[1]) from ({}) group by 1 order by 1";
  const auto summed = [&](const std::string& table) {
    return rows(format_arguments(sums, std::make_format_args(table)));
  };
  EXPECT_EQ(summed("from orders"), summed(made));
  tables.back().segments.resize(20);
  EXPECT_EQ(rows("select first(n) as a, last(n) as z from orders"), R"({"a":0,"z":100059})");
}

TEST_F(SandboxTest, ARepeatedQuerySeesNewSegmentsAndANewTime) {
  EXPECT_EQ(rows(total), R"({"n":7})");
  add("orders", {batch_of(tables[0].input.schema->fields(), R"([["eu", 30]])")});
  EXPECT_EQ(rows(total), R"({"n":30})");
  tables.back().segments.clear();
  EXPECT_EQ(rows(total), R"({"n":null})");
  const std::string before = rows("select now()");
  std::this_thread::sleep_for(Duration(2));
  EXPECT_NE(rows("select now()"), before);
}

TEST_F(SandboxTest, OldSegmentsTakeTheTablesColumnsAtEveryDepth) {
  using arrow::field;
  const auto items = [](const arrow::FieldVector& members) {
    return field("items", arrow::list(arrow::struct_(members)));
  };
  add("orders", {batch_of({items({field("n", arrow::int64()), field("tags", arrow::utf8())})},
                          "[[[[1, null]]], [null]]"),
                 batch_of({field("new", arrow::boolean()),
                           items({field("a", arrow::utf8()), field("n", arrow::float64()),
                                  field("tags", arrow::list(arrow::int64()))})},
                          R"([[true, [["x", 2.5, [3]]]]])")});
  EXPECT_EQ(
      rows("select new, items[1].a as a, items[1].n / 2 as n, items[1].tags as t from orders"),
      R"({"new":null,"a":null,"n":0.5,"t":null}{"new":null,"a":null,"n":null,"t":null})"
      R"({"new":true,"a":"x","n":1.25,"t":[3]})");
}

TEST_F(SandboxTest, RefusesWhatChangesAnything) {
  for (const char* text :
       {"insert into orders values ('eu', 1)", "delete from orders", "drop view orders",
        "create table t as select 1", "set threads = 8", "pragma version", "load json",
        "attach ':memory:' as m", "call range(1)", "explain analyze select 1", "begin",
        "select 1; select 2", "", "-- nothing"}) {
    EXPECT_THAT(running(text), throws(ErrorCode::invalid_query, "exactly one SELECT")) << text;
  }
  for (const char* text :
       {"from enable_logging()", "from checkpoint()", "from duckdb_settings()", "show tables",
        "show all tables", "from query('select 1')", "from query_table('payroll')",
        "select setseed(0.5)", "select system.main.CURRENT_SETTING('threads')",
        "select ('threads').current_setting()", "select write_log('x')",
        "select json_serialize_plan('from payroll')",
        "from range((select count(*) from duckdb_views()))"}) {
    EXPECT_THAT(running(text), throws(ErrorCode::invalid_query, "is not offered")) << text;
  }
  EXPECT_THAT(running("select $1"), throws(ErrorCode::invalid_query, "parameter"));
  EXPECT_EQ(rows(total), R"({"n":7})");
}

TEST_F(SandboxTest, NeitherReadsNorWritesAFile) {
  const std::string file = fmt("{}sandbox-{}.csv", testing::TempDir(), getpid());
  std::ofstream(file) << "word\nmarker\n";
  for (const std::string& text :
       {fmt("from '{}'", file), fmt("from read_csv('{}')", file), fmt("from glob('{}')", file),
        fmt("select (from read_text('{}') select content)", file), fmt("describe '{}'", file),
        fmt("copy orders to '{}'", file)}) {
    EXPECT_THAT(running(text), throws(ErrorCode::invalid_query)) << text;
    EXPECT_THAT(message(text), Not(HasSubstr("marker")));
  }
  // Even with the checks of the text left out.
  Call call;
  const std::string text = fmt("from read_csv('{}')", file);
  const Statement unchecked{.text = text, .runnable = text};
  EXPECT_THAT([&] { sandbox->run(unchecked, {}, call); },
              throws(ErrorCode::invalid_query, "disabled by configuration"));
  EXPECT_EQ(contents_of(file), "word\nmarker\n");
  std::filesystem::remove(file);
}

TEST_F(SandboxTest, ATableThatIsNotGrantedIsLikeOneThatIsNotThere) {
  granted.emplace_back("payroll");
  ASSERT_EQ(rows("from payroll"), R"({"salary":9})");
  granted.pop_back();
  for (const char* text :
       {"from payroll", "select (select max(salary) from payroll)", "describe payroll",
        "from orders where amount in (from payroll)", "from orders union all by name from payroll",
        "with payroll as (from payroll) from payroll",
        "with a as (from payroll), payroll as (select 1) from a",
        "with recursive payroll as (from payroll union all select 1) from payroll",
        "from (with payroll as (select 1) from payroll), payroll",
        "with unused as (from payroll) select 1", "select 1 limit (from payroll)"}) {
    EXPECT_THAT(running(text), throws(ErrorCode::invalid_query, "no table 'payroll' that you can"))
        << text;
  }
  for (const char* text : {"from main.orders", "from information_schema.tables",
                           "from duckdb_views", "from sqlite_master"}) {
    EXPECT_THAT(running(text), throws(ErrorCode::invalid_query, "there is no table")) << text;
  }
  for (const char* text :
       {"from payrol", "select salar from orders", "select payrol.x from orders"}) {
    EXPECT_THAT(message(text), Not(testing::ContainsRegex("payroll|salary")));
  }
  EXPECT_THAT(message("from order_s"), HasSubstr("Did you mean 'orders'?"));
}

TEST_F(SandboxTest, WhatAWithClauseDefinesIsNoTable) {
  Call call;
  const auto tables_of = [&](const char* text) {
    return sandbox->inspect(text, granted, call).tables();
  };
  EXPECT_THAT(tables_of("with orders as (select 1) from Orders"), IsEmpty());
  EXPECT_THAT(tables_of(endless), IsEmpty());
  EXPECT_THAT(tables_of("with orders as (from orders), b as (from orders) from b"),
              ElementsAre("orders"));
  EXPECT_EQ(rows("with payroll as (select 1 as salary) from payroll"), R"({"salary":1})");
}

TEST_F(SandboxTest, ErrorsHaveTheirPlaceInCharacters) {
  const auto place_of = [this](const char* text) -> std::vector<std::size_t> {
    try {
      answer(text);
    } catch (const PlacedError& error) {
      return {error.place().character, error.place().line, error.place().column};
    }
    return {};
  };
  EXPECT_THAT(place_of("select 'é',\n 'é' frm x y"), ElementsAre(22, 2, 10));
  EXPECT_THAT(place_of("select 'é',\n 'é', amont from orders"), ElementsAre(19, 2, 7));
  EXPECT_THAT(place_of("select 'é'\nfrom nothing"), ElementsAre(17, 2, 6));
  EXPECT_THAT(place_of("select 'é' from glob('x')"), ElementsAre(17, 1, 17));
  EXPECT_THAT(place_of("select 1 +"), ElementsAre(11, 1, 11));
  EXPECT_THAT(place_of("from default.a where where"), ElementsAre(22, 1, 22));
  EXPECT_THAT(message("select amont from orders"),
              testing::AllOf(HasSubstr("\"amount\""), testing::EndsWith("(line 1, column 8)")));
}

TEST_F(SandboxTest, LimitsRowsBytesAndText) {
  limit({.max_rows = 3, .max_result_bytes = mebibyte, .max_sql_bytes = 100});
  EXPECT_FALSE(answer("from orders").truncated);
  const Answer cut = answer("from range(1000000000000) t(n)");
  EXPECT_TRUE(cut.truncated);
  EXPECT_EQ(text_of(cut), R"({"n":0}{"n":1}{"n":2})");
  EXPECT_THAT(running("select repeat('x', 2000000)"),
              throws(ErrorCode::limit_exceeded, "result is larger than 1 MiB"));
  EXPECT_THAT(running("select 1" + std::string(100, ' ')),
              throws(ErrorCode::invalid_query, "longer than"));
}

TEST_F(SandboxTest, KillsAQueryThatNeverEnds) {
  limit({.timeout = std::chrono::seconds(2)});
  EXPECT_THAT(running(endless), throws(ErrorCode::timeout, "still running after 2 s"));
  EXPECT_THAT(children(), IsEmpty());
  limit({});
  // This is one call of a function, which no interrupt reaches.
  const char* stubborn = "select levenshtein(repeat('a', 3000000), repeat('b', 3000000))";
  ASSERT_EQ(rows(total), R"({"n":7})");
  EXPECT_THAT([&] { answer(stubborn, {.timeout = Duration(300)}); }, throws(ErrorCode::timeout));
  EXPECT_THAT(children(), IsEmpty());
  EXPECT_EQ(rows(total), R"({"n":7})");
}

TEST_F(SandboxTest, StopsAQueryThatTakesAllMemory) {
  limit({.memory_bytes = 128 * mebibyte});
  // DuckDB counts the first, which must not spill, but not the others.
  for (const char* text :
       {"select count(distinct n) from range(1000000000) t(n)", "select len(range(400000000))",
        "select length(repeat('x', 2000000000))"}) {
    EXPECT_THAT(running(text), throws(ErrorCode::limit_exceeded, "more than its 128 MiB")) << text;
    EXPECT_EQ(rows(total), R"({"n":7})");
  }
}

TEST_F(SandboxTest, StopsAResultThatDoesNotFitAsArrow) {
  limit({.memory_bytes = 128 * mebibyte});
  EXPECT_THAT(running("select repeat('x', 1000000) from range(900)"),
              throws(ErrorCode::limit_exceeded, "more than its 128 MiB"));
  EXPECT_EQ(rows(total), R"({"n":7})");
}

TEST_F(SandboxTest, SaysSoIfTheSystemRefusesItsFilter) {
  // A thread's filter binds only that thread and the processes that it starts.
  std::jthread([this] {
    auto steps = std::to_array<sock_filter>({
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_seccomp, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    });
    const sock_fprog filter{.len = steps.size(), .filter = steps.data()};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    ASSERT_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), 0);
    EXPECT_THAT(answer(total).warnings, ElementsAre(HasSubstr("without its sandbox's filter")));
  }).join();
  limit({});
  EXPECT_THAT(answer(total).warnings, IsEmpty());
}

/// A table whose first pass waits until it is released, which holds its query's turn.
struct HeldTable {
  std::latch reached{1};
  std::latch released{1};

  SandboxTable table() {
    return {.name = "held",
            .input = {.schema = arrow::schema({arrow::field("n", arrow::int64())}),
                      .open_columns = [this](const auto&) -> Batches {
                        reached.count_down();
                        released.wait();
                        return [] { return nullptr; };
                      }}};
  }
};

TEST_F(SandboxTest, ACutResultStopsReadingItsTables) {
  limit({.max_rows = 1});
  const auto batch = batch_of({arrow::field("n", arrow::int64())}, "[[1], [2]]");
  auto many = unwrap(arrow::ConcatenateRecordBatches(arrow::RecordBatchVector(20'000, batch)));
  tables.push_back(
      {.name = "endless",
       .input = {.schema = batch->schema(),
                 .open_columns = [&](const auto&) -> Batches { return [&] { return many; }; }}});
  granted.emplace_back("endless");
  EXPECT_TRUE(answer("from endless union all from endless").truncated);
  const std::vector<pid_t> before = children();
  EXPECT_EQ(rows(total), R"({"n":7})");
  EXPECT_EQ(children(), before);
}

TEST_F(SandboxTest, KillingOneQueryHarmsNoOther) {
  HeldTable held;
  tables.push_back(held.table());
  granted.emplace_back("held");
  auto other = std::async([this] { return rows("select count(n) as n from held"); });
  held.reached.wait();
  EXPECT_EQ(rows(total), R"({"n":7})");
  EXPECT_THAT([&] { answer(endless, {.timeout = Duration(200)}); }, throws(ErrorCode::timeout));
  held.released.count_down();
  EXPECT_EQ(other.get(), R"({"n":0})");
}

TEST_F(SandboxTest, SlowQueriesLeaveATurnForQuickOnes) {
  limit({.max_running = 2});
  // On a busy machine, it may take a few runs to be seen as quick.
  for (auto took = Duration::max(); took > std::chrono::seconds(1);) {
    const Call timer;
    answer(total);
    took = timer.elapsed();
  }
  HeldTable held;
  tables.push_back(held.table());
  granted.emplace_back("held");
  auto slow = std::async([this] { return rows("from held"); });
  held.reached.wait();
  EXPECT_EQ(rows(total), R"({"n":7})");
  Call call;
  EXPECT_THAT(sandbox->inspect(endless, call).tables(), IsEmpty());
  EXPECT_THAT([&] { answer(endless, {.timeout = Duration(200)}); },
              throws(ErrorCode::limit_exceeded, "too many queries"));
  held.released.count_down();
  EXPECT_EQ(slow.get(), "");
}

TEST_F(SandboxTest, AnIdleChildIsEndedAndTheNextQueryGetsAnother) {
  Pool pool(Duration(100));
  const SandboxLimits limits;
  Call call;
  for (int round = 0; round < 2; ++round) {
    {
      Pool::Turn turn(pool, limits, true, call);
      turn.send({{"is", "inspect"}, {"text", "select 1"}});
      EXPECT_EQ(turn.receive("select 1").head.at("given"), "select 1");
      EXPECT_EQ(children().size(), 1);
    }
    while (!children().empty()) {
      ASSERT_LT(call.elapsed(), std::chrono::minutes(1));
      std::this_thread::sleep_for(Duration(20));
    }
  }
}

TEST_F(SandboxTest, QueriesBeyondTheLimitWaitAndThenAreRefused) {
  limit({.max_running = 1, .max_waiting = 1});
  HeldTable held;
  tables.push_back(held.table());
  granted.emplace_back("held");
  auto first = std::async([this] { return rows("from held"); });
  held.reached.wait();
  EXPECT_THAT([&] { answer(total, {.timeout = Duration(100)}); },
              throws(ErrorCode::limit_exceeded, "too many queries"));
  std::atomic<bool> waits = false;
  auto second = std::async([&] {
    return text_of(answer(total, {.heartbeat = [&] {
                            waits = true;
                            waits.notify_all();
                          }}));
  });
  waits.wait(false);
  EXPECT_THAT(running(total), throws(ErrorCode::limit_exceeded, "too many queries"));
  EXPECT_THAT(running(total), testing::Throws<Busy>());
  held.released.count_down();
  EXPECT_EQ(first.get(), "");
  EXPECT_EQ(second.get(), R"({"n":7})");
  EXPECT_EQ(children().size(), 1);
}

TEST_F(SandboxTest, TheChildHasNoSecretsFilesOrCore) {
  setenv("STREAMMILL_TEST_SECRET", "marker", 1);
  const Descriptor inheritable(dup2(STDERR_FILENO, 200));
  // The thread that starts it ends, which must not end it.
  std::jthread([this] { answer(total); }).join();
  unsetenv("STREAMMILL_TEST_SECRET");
  ASSERT_EQ(children().size(), 1);
  const std::filesystem::path child = fmt("/proc/{}", children().front());
  EXPECT_THAT(contents_of(child / "environ"), Not(HasSubstr("marker")));
  EXPECT_FALSE(std::filesystem::is_symlink(child / "fd/200"));
  EXPECT_THAT(contents_of(child / "status"), HasSubstr("Seccomp:\t2"));
  for (const auto& process : {child, std::filesystem::path("/proc/self")}) {
    EXPECT_THAT(contents_of(process / "limits"), testing::ContainsRegex("core file size +0 "));
    EXPECT_EQ(contents_of(process / "coredump_filter"), "00000000\n");
  }
  EXPECT_EQ(std::filesystem::read_symlink(child / "fd/2"), "/dev/null");
  sandbox.reset();
  EXPECT_THAT(children(), IsEmpty());
}

TEST_F(SandboxTest, ReplacesAChildThatWasKilled) {
  answer(total);
  const pid_t child = children().at(0);
  kill(child, SIGKILL);
  siginfo_t ending{};
  waitid(P_PID, child, &ending, WEXITED | WNOWAIT);
  EXPECT_EQ(rows(total), R"({"n":7})");
}

class SandboxedLake : public testing::Test {
 protected:
  void write(const std::string& name, const std::string& json) {
    const auto batch =
        batch_of({arrow::field("id", arrow::int64()), arrow::field("word", arrow::utf8())}, json);
    lake::write_table(memory.lake, lake::TableName::parse(name),
                      *unwrap(arrow::Table::FromRecordBatches({batch})),
                      {.partition_by = std::vector<std::string>{"id"}}, call);
  }

  std::string rows(const std::string& text) {
    return text_of(lake::query_granted(sandbox, memory.lake, text, granted, call));
  }

  lake::MemoryLake memory;
  Sandbox sandbox;
  Call call;
  std::vector<std::string> granted{"bronze.orders", "default.words"};
};

TEST_F(SandboxedLake, JoinsGrantedTablesAndHidesOthers) {
  write("bronze.orders", R"([[1, "a"], [2, "b"]])");
  write("words", R"([[2, "two"]])");
  write("secret.orders", R"([[3, "c"]])");
  EXPECT_EQ(rows("select b.word from bronze.orders join words b using (id), default.words"),
            R"({"word":"two"})");
  EXPECT_THAT([&] { rows("from secret.orders"); },
              throws(ErrorCode::invalid_query, "no table 'secret.orders' that you can query"));
  EXPECT_THAT([&] { rows("from default.words where nothing"); },
              throws(ErrorCode::invalid_query, "(line 1, column 26)"));
}

TEST_F(SandboxedLake, SkipsFilesThatCannotMatch) {
  for (int id = 0; id < 10; ++id) write("bronze.orders", fmt(R"([[{}, "w"]])", id));
  const auto reads_for = [&](const std::string& condition) {
    const std::int64_t before = memory.files->reads;
    EXPECT_EQ(rows("select id from bronze.orders where " + condition), R"({"id":4})");
    return memory.files->reads - before;
  };
  EXPECT_LE(reads_for("id = 4") + 9, reads_for("abs(id) = 4"));
}

TEST(Segment, GivesItsMemoryBack) {
  const SegmentStore store;
  const auto batch = batch_of({arrow::field("text", arrow::utf8())},
                              fmt(R"([["{}"]])", std::string(mebibyte, 'x')));
  const SegmentPointer kept = store.add(*batch);
  for (int i = 0; i < 20; ++i) EXPECT_EQ(store.add(*batch)->bytes(), kept->bytes());
  struct stat file{};
  ASSERT_EQ(fstat(kept->descriptor(), &file), 0);
  EXPECT_EQ(file.st_nlink, 0);
  EXPECT_LT(file.st_blocks * 512, 5 * mebibyte);
  EXPECT_TRUE(kept->read()->Equals(*batch));
}

}  // namespace
}  // namespace streammill::sql

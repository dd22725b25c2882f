#include "config/store.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cstdlib>

#include "base/text.h"
#include "config/home_layout.h"
#include "support/matchers.h"

namespace streammill {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr auto migrations = std::to_array<std::string_view>({
    "create table notes (text)",
    "alter table notes add column size default 7",
    "create table half (way); this is not SQL",
});

class StoreTest : public testing::Test {
 protected:
  StoreTest() {
    std::string pattern = testing::TempDir() + "streammill-XXXXXX";
    folder = mkdtemp(pattern.data());
  }
  void TearDown() override { remove_all(folder); }

  [[nodiscard]] Store open(Store::Access access, std::size_t format) const {
    return {folder / "home", access, std::span(migrations).first(format)};
  }

  void add_note() const {
    Store store = open(Store::Access::writing, 1);
    store.run("insert into notes values (?)", {"kept"});
    store.commit();
  }

  std::filesystem::path folder;
};

TEST_F(StoreTest, an_older_format_is_migrated_with_its_rows_even_by_a_reader) {
  add_note();
  EXPECT_THAT(open(Store::Access::reading, 2).run("select * from notes"),
              ElementsAre(ElementsAre("kept", "7")));
  EXPECT_THAT([&] { add_note(); }, throws(ErrorCode::invalid_config, "has format 2"));
}

TEST_F(StoreTest, a_migration_that_fails_leaves_the_old_format_whole) {
  add_note();
  EXPECT_THAT([&] { open(Store::Access::reading, 3).run("select 1"); }, throws(ErrorCode::io));
  EXPECT_THAT(open(Store::Access::reading, 1).run("select * from notes"),
              ElementsAre(ElementsAre("kept")));
}

TEST_F(StoreTest, what_is_not_committed_is_undone) {
  add_note();
  open(Store::Access::writing, 1).run("delete from notes");
  EXPECT_EQ(open(Store::Access::reading, 1).run("select * from notes").size(), 1);
}

TEST_F(StoreTest, a_file_that_another_program_put_in_wal_mode_gathers_no_log) {
  add_note();
  const std::filesystem::path file = folder / "home" / in_home::store;
  ASSERT_THAT(Sqlite(file).run("pragma journal_mode = wal"), ElementsAre(ElementsAre("wal")));
  add_note();
  EXPECT_FALSE(std::filesystem::exists(file.native() + "-wal"));
  EXPECT_EQ(open(Store::Access::reading, 1).run("select * from notes").size(), 2);
}

TEST_F(StoreTest, reading_creates_nothing) {
  EXPECT_THAT(open(Store::Access::reading, 1).run("select * from notes"), IsEmpty());
  EXPECT_TRUE(is_empty(folder));
}

TEST(Redaction, hides_every_secret_even_where_they_overlap) {
  const std::vector<std::string> secrets{"", "abc", "bcde"};
  EXPECT_EQ(redacted("x abcde y abc", secrets), "x *** y ***");
}

}  // namespace
}  // namespace streammill

#include <arrow/buffer.h>
#include <arrow/util/compression.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "base/arrow_status.h"
#include "lake/json_text.h"
#include "lake/local_store.h"
#include "lake/sqlite_pointers.h"
#include "support/matchers.h"

namespace streammill::lake {
namespace {

using nlohmann::json;
using testing::ElementsAre;

constexpr std::string_view foreign_table = R"({
  "format-version": 2, "table-uuid": "u", "location": "/t", "last-sequence-number": 2,
  "last-updated-ms": 2000, "last-column-id": 1, "current-schema-id": 0, "default-spec-id": 0,
  "schemas": [{"type": "struct", "schema-id": 0,
               "fields": [{"id": 1, "name": "id", "required": false, "type": "long"}]}],
  "partition-specs": [{"spec-id": 0, "fields": []}], "last-partition-id": 1004,
  "sort-orders": [{"order-id": 3, "fields": []}], "default-sort-order-id": 3,
  "properties": {"owner": "them"}, "current-snapshot-id": 2, "novelty": [1],
  "snapshots": [
    {"snapshot-id": 1, "sequence-number": 1, "timestamp-ms": 1000, "manifest-list": "/t/1",
     "summary": {"operation": "append"}, "novelty": 7},
    {"snapshot-id": 2, "parent-snapshot-id": 1, "sequence-number": 2, "timestamp-ms": 2000,
     "manifest-list": "/t/2", "summary": {"operation": "append"}, "schema-id": 0}],
  "refs": {"main": {"snapshot-id": 2, "type": "branch", "min-snapshots-to-keep": 5},
           "first": {"snapshot-id": 1, "type": "tag", "max-ref-age-ms": 9}},
  "snapshot-log": [{"timestamp-ms": 1000, "snapshot-id": 1},
                   {"timestamp-ms": 2000, "snapshot-id": 2}],
  "metadata-log": [{"timestamp-ms": 1000, "metadata-file": "/t/old"}],
  "statistics": [{"snapshot-id": 1}, {"snapshot-id": 2}]})";

TimePoint at(int milliseconds) { return TimePoint(Duration(milliseconds)); }

Metadata foreign(std::string_view patch = "{}") {
  json document = parse_json(foreign_table);
  document.merge_patch(parse_json(patch));
  return Metadata::from_json(document, "/t/now");
}

Update snapshot(SnapshotId id, int time) {
  return {.snapshot = Snapshot{.id = id, .parent = id - 1, .sequence = id, .time = at(time)}};
}

TEST(Metadata, what_it_does_not_use_survives) {
  json written = foreign().to_json();
  written["schemas"][0].erase("identifier-field-ids");
  EXPECT_EQ(json_text(written), json_text(parse_json(foreign_table)));
  const json next = foreign().after(snapshot(3, 3000), at(3000)).to_json();
  EXPECT_EQ(json_text(next["refs"]["main"]),
            R"({"min-snapshots-to-keep":5,"snapshot-id":3,"type":"branch"})");
}

TEST(Metadata, expiry_cuts_the_log_but_kept_snapshots_are_still_found_by_time) {
  const Metadata next =
      foreign().after(snapshot(3, 3000), at(3000)).after({.expired = {1, 2, 3}}, at(4000));
  ASSERT_EQ(next.snapshots.size(), 2);
  ASSERT_EQ(next.history.size(), 1);
  EXPECT_EQ(next.snapshot_at(at(999)), nullptr);
  EXPECT_EQ(next.snapshot_at(at(1500))->id, 1);
  EXPECT_EQ(next.snapshot_at(at(3000))->id, 3);
  EXPECT_EQ(json_text(next.to_json()["statistics"]), R"([{"snapshot-id":1}])");
}

TEST(Metadata, times_never_step_back) {
  const Metadata next = foreign().after(snapshot(3, 5), at(5));
  EXPECT_EQ(next.head()->time, at(2000));
  EXPECT_EQ(next.history.back().time, at(2000));
  EXPECT_EQ(next.updated, at(2000));
}

TEST(Metadata, reads_the_oldest_form_of_version_1) {
  const Metadata old = foreign(R"({
    "format-version": 1, "table-uuid": null, "schemas": null, "current-schema-id": null,
    "partition-specs": null, "default-spec-id": null, "refs": null, "last-sequence-number": null,
    "schema": {"type": "struct",
               "fields": [{"id": 1, "name": "id", "required": true, "type": "int"}]},
    "partition-spec": [{"name": "id", "source-id": 1, "transform": "identity"}]})");
  EXPECT_EQ(old.head()->id, 2);
  EXPECT_EQ(old.schema().path_of(1), "id");
  EXPECT_EQ(old.spec(0).fields.at(0).id, 1000);
}

TEST(Metadata, refuses_what_is_damaged_or_too_new) {
  for (const auto& [patch, words] : {std::pair(R"({"format-version": 3})", "format version 3"),
                                     {R"({"location": null})", "lacks location"},
                                     {R"({"snapshots": 5})", "damaged"},
                                     {R"({"snapshots": []})", "lacks its current snapshot"},
                                     {R"({"current-snapshot-id": 1})", "not the head of main"},
                                     {R"({"current-schema-id": 4})", "lacks schema 4"}}) {
    EXPECT_THAT([text = patch] { foreign(text); }, throws(ErrorCode::unsupported_table, words));
  }
  EXPECT_TRUE(parse_json(std::string(100'000, '[') + std::string(100'000, ']')).is_discarded());
}

/// Answers once with a pointer that has since moved.
class LatePointers final : public Pointers {
 public:
  explicit LatePointers(std::vector<std::string> answers) : answers_(std::move(answers)) {}

  std::vector<TableName> names(Call&) override { return {}; }
  std::optional<std::string> get(const TableName&, Call&) override {
    return answers_.at(std::min(asked_++, answers_.size() - 1));
  }
  bool compare_and_swap(const TableName&, const std::optional<std::string>&, const std::string&,
                        Call&) override {
    return false;
  }
  bool remove(const TableName&, Call&) override { return false; }

 private:
  std::vector<std::string> answers_;
  std::size_t asked_ = 0;
};

class CatalogTest : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(folder); }

  [[nodiscard]] std::shared_ptr<Catalog> with(std::shared_ptr<Pointers> pointers) const {
    return pointer_catalog(std::move(pointers), folder, files, Clock::system());
  }
  [[nodiscard]] std::shared_ptr<Catalog> pointing_at(std::vector<std::string> answers) const {
    return with(std::make_shared<LatePointers>(std::move(answers)));
  }

  std::string pattern = testing::TempDir() + "streammill-XXXXXX";
  std::string folder = mkdtemp(pattern.data());
  std::shared_ptr<FileStore> files = local_store();
  std::shared_ptr<Catalog> catalog = with(sqlite_pointers(folder + "/catalog.db", "streammill"));
  TableName name = TableName::parse("orders");
  Definition definition{.schema = foreign().schema()};
  Call call;
};

TEST_F(CatalogTest, an_unchanged_table_is_not_read_again) {
  const MetadataPointer created = catalog->create(name, definition, call);
  files->remove(created->file, call);
  EXPECT_EQ(catalog->load(name, created, call), created);
  EXPECT_THROW(catalog->load(name, nullptr, call), MissingFile);
}

TEST_F(CatalogTest, a_reader_follows_a_pointer_whose_file_was_just_deleted) {
  const std::string file = catalog->create(name, definition, call)->file;
  EXPECT_EQ(pointing_at({folder + "/gone", file})->load(name, nullptr, call)->file, file);
}

TEST_F(CatalogTest, a_commit_that_loses_leaves_no_file) {
  const MetadataPointer base = catalog->create(name, definition, call);
  EXPECT_THAT([&] { pointing_at({base->file})->commit(name, *base, {}, call); },
              throws(ErrorCode::commit_conflict));
  EXPECT_THAT([&] { catalog->create(name, definition, call); }, throws(ErrorCode::commit_conflict));
  EXPECT_THAT(files->list(base->location, call), ElementsAre(base->file));
}

TEST_F(CatalogTest, reads_compressed_metadata) {
  const auto codec = unwrap(arrow::util::Codec::Create(arrow::Compression::GZIP));
  std::string packed(foreign_table.size(), '\0');
  packed.resize(static_cast<std::size_t>(unwrap(codec->Compress(
      std::ssize(foreign_table), reinterpret_cast<const std::uint8_t*>(foreign_table.data()),
      std::ssize(packed), reinterpret_cast<std::uint8_t*>(packed.data())))));
  files->write(folder + "/whole", packed, call);
  files->write(folder + "/cut", packed.substr(0, packed.size() - 4), call);
  EXPECT_EQ(pointing_at({folder + "/whole"})->load(name, nullptr, call)->head()->id, 2);
  EXPECT_THAT([&] { pointing_at({folder + "/cut"})->load(name, nullptr, call); },
              throws(ErrorCode::unsupported_table, "not JSON"));
}

TEST_F(CatalogTest, the_local_store_takes_every_spelling_and_decodes_none) {
  files->write("file:" + folder + "/a%20b/c", "hello", call);
  EXPECT_EQ(files->read("file://" + folder + "/a%20b/c", ByteRange{1, 3}, call)->ToString(), "ell");
  EXPECT_THAT(files->list(folder, call), ElementsAre(folder + "/a%20b/c"));
  EXPECT_THROW(files->read(folder + "/a%20b/c", ByteRange{3, 3}, call), ShortFile);
  EXPECT_THAT([&] { files->write("file://relative/c", "", call); },
              throws(ErrorCode::unsupported_table, "not an absolute path"));
}

}  // namespace
}  // namespace streammill::lake

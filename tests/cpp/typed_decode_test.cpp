#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <gtest/gtest.h>

#include <random>
#include <string>
#include <utility>
#include <vector>

#include "base/arrow_status.h"
#include "base/text.h"
#include "codec/layout.h"
#include "codec/typed/router.h"
#include "message/batch.h"

namespace streammill {
namespace {

/// An Avro type, and some of its values in binary.
struct Sample {
  std::string type;
  std::vector<std::string> values;
};

const std::vector<Sample>& samples() {
  static const std::vector<Sample> all{
      {R"("int","default":7)", {"\x02", "\x03"}},
      {R"("long")", {"\x04", "\x82\x80\x80\x80\x80\x80\x80\x80\x20"}},
      {R"("float")", {"\x01\x01\x01\x3f"}},
      {R"("string","default":"d")", {"\x02z"}},
      {R"({"type":"long","logicalType":"timestamp-millis"})", {"\x02"}},
      {R"({"type":"map","values":"int"})", {std::string("\x02\x02k\x02\0", 5)}},
      {R"({"type":"array","items":"long"})", {std::string("\x02\x02\0", 3)}}};
  return all;
}

/// A few random versions of one record, a JSON Schema, and messages of these, of plain JSON and
/// of neither.
class Mixture final : public SchemaStore {
 public:
  explicit Mixture(unsigned seed) : chance_(seed) {
    for (auto& [name, sample] : fields_) {
      name = fmt("f{}", below(2));
      sample = &samples()[below(samples().size())];
    }
  }

  std::string message() {
    static const std::vector<std::string> objects{R"({"f0":1})", R"({"f1":{"k":0.5}})", "{",
                                                  R"({"f1":"2026-01-01T00:00:00Z","g":[1]})"};
    const auto id = static_cast<std::uint32_t>(below(fields_.size() + 2));
    if (id == 0) return objects[below(objects.size())];
    const auto& values = id > fields_.size() ? objects : fields_[id - 1].second->values;
    return frame_prefix(SchemaId::of_number(id), {}) + values[below(values.size())] +
           (below(10) == 0 ? "!" : "");
  }

  std::optional<SchemaSource> fetch(const SchemaId& id, Call& /*call*/) override {
    if (id.number() > fields_.size()) {
      return SchemaSource{
          .format = Format::json,
          .text = R"({"properties":{"f1":{"type":"string","format":"date-time"}}})"};
    }
    const auto& [name, sample] = fields_[id.number() - 1];
    return SchemaSource{
        .text = fmt(R"({{"type":"record","name":"R","fields":[{{"name":"{}","type":{}}}]}})", name,
                    sample->type),
        .rank = id.number()};
  }
  [[nodiscard]] std::vector<std::string> subjects_for(const std::string&, Role) const override {
    return {};
  }
  std::optional<SchemaId> latest(const std::string&, Call&) override { return {}; }
  std::optional<SchemaId> find(const std::string&, const SchemaSource&, Call&) override {
    return {};
  }
  SchemaId add(const std::string&, const SchemaSource&, Call&) override { return {}; }
  std::string check(Call&) override { return ""; }

 private:
  std::size_t below(std::size_t bound) { return chance_() % bound; }

  std::mt19937 chance_;
  std::vector<std::pair<std::string, const Sample*>> fields_{3};
};

std::shared_ptr<arrow::Table> decode(std::span<const Message> rest, std::size_t page,
                                     const DecodeOptions& options, const Budget& budget) {
  Call call;
  Findings findings;
  std::vector<Chunk> chunks;
  while (!rest.empty()) {
    const auto messages = rest.first(std::min(page, rest.size()));
    const PageSchemas schemas = look_up_schemas("topic", messages, options, call);
    chunks.push_back(Chunk::decode("topic", messages, options, schemas, budget));
    findings.include(chunks.back().findings);
    rest = rest.subspan(messages.size());
  }
  const Layout layout(findings, options);
  arrow::RecordBatchVector batches;
  for (Chunk& chunk : chunks) batches.push_back(layout.finish(std::move(chunk)));
  return unwrap(arrow::Table::FromRecordBatches(layout.schema(), batches));
}

TEST(TypedDecode, every_split_of_mixed_schemas_gives_the_same_table) {
  const auto budget = std::make_shared<MemoryBudget>(gibibyte);
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    auto mixture = std::make_unique<Mixture>(seed);
    BatchBuilder builder(budget);
    const std::size_t rows = 3 + (seed % 8);
    for (std::size_t row = 0; row < rows; ++row) builder.append({.value = mixture->message()});
    const MessageBatch batch = builder.take();
    DecodeOptions options{.registry = std::make_shared<Registry>(std::move(mixture), nullptr)};
    if (seed % 3 == 0) options.query = QueryNames{.everything = true};
    const auto whole = decode(batch.messages, rows, options, budget);
    for (const std::size_t page : {1, 2, 5}) {
      const auto split = decode(batch.messages, page, options, budget);
      ASSERT_TRUE(split->ValidateFull().ok() && whole->ValidateFull().ok());
      ASSERT_TRUE(split->Equals(*whole, true)) << whole->ToString() << split->ToString();
    }
  }
  EXPECT_EQ(budget->used(), 0U);
}

}  // namespace
}  // namespace streammill

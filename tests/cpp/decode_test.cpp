#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <gtest/gtest.h>

#include <random>
#include <string>
#include <vector>

#include "base/arrow_status.h"
#include "base/text.h"
#include "codec/layout.h"
#include "message/batch.h"

namespace streammill {
namespace {

/// Random JSON with few keys and kinds, so that fields meet and clash often.
class Documents {
 public:
  explicit Documents(unsigned seed) : chance_(seed) {}

  std::string object(int depth) {
    std::vector<std::string> entries;
    const bool dictionary = depth == 1 && below(12) == 0;
    for (std::size_t left = dictionary ? 400 : below(4); left > 0; --left) {
      entries.push_back(fmt("\"k{}\":{}", below(dictionary ? 1500 : 3), value(depth - 1)));
    }
    return "{" + join(entries, ",") + "}";
  }

  std::size_t below(std::size_t bound) { return chance_() % bound; }

 private:
  std::string value(int depth) {
    static const std::vector<std::string> scalars{
        "null", "1",    "-2", "0.5", "3.0", "9007199254740993", "18446744073709551615",
        "true", "\"a\""};
    // Each depth leans to one kind, or nearly every column would end as text.
    const std::size_t kind = below(8) == 0 ? below(3) : static_cast<std::size_t>(depth + 1) % 3;
    if (depth > 0 && kind == 2) return object(depth);
    if (depth > 0 && kind == 0) return fmt("[{},{}]", value(depth - 1), value(depth - 1));
    return scalars[below(below(20) == 0 ? scalars.size() : 4)];
  }

  std::mt19937 chance_;
};

std::shared_ptr<arrow::Table> decode(const MessageBatch& batch,
                                     const std::vector<std::size_t>& sizes, const Budget& budget) {
  const DecodeOptions options;
  Findings findings;
  std::vector<Chunk> chunks;
  std::span<const Message> rest = batch.messages;
  for (const std::size_t size : sizes) {
    chunks.push_back(Chunk::decode("topic", rest.first(size), options, {}, budget));
    findings.include(chunks.back().findings);
    rest = rest.subspan(size);
  }
  const Layout layout(findings, options);
  arrow::RecordBatchVector batches;
  for (Chunk& chunk : chunks) batches.push_back(layout.finish(std::move(chunk)));
  return unwrap(arrow::Table::FromRecordBatches(layout.schema(), batches));
}

TEST(Decode, every_split_of_the_messages_gives_the_same_table) {
  constexpr std::size_t rows = 12;
  const auto budget = std::make_shared<MemoryBudget>(gibibyte);
  for (unsigned seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    Documents documents(seed);
    BatchBuilder builder(budget);
    for (std::size_t row = 0; row < rows; ++row) {
      builder.append({.value = documents.object(2 + static_cast<int>(seed % 2))});
    }
    const MessageBatch batch = builder.take();
    const auto whole = decode(batch, {rows}, budget);
    std::vector<std::vector<std::size_t>> splits{std::vector<std::size_t>(rows, 1)};
    for (std::size_t cut = 0; cut < rows; cut += 3) splits.push_back({cut, rows - cut});
    for (const auto& sizes : splits) {
      const auto split = decode(batch, sizes, budget);
      ASSERT_TRUE(split->ValidateFull().ok());
      ASSERT_TRUE(split->Equals(*whole, true)) << whole->ToString() << split->ToString();
    }
  }
  EXPECT_EQ(budget->used(), 0U);
}

}  // namespace
}  // namespace streammill

#include "watch/intake.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <utility>

#include "codec/builders.h"
#include "codec/typed/router.h"

namespace streammill::watch {
namespace {

/// What one decoding task takes at most.
constexpr WindowBudget largest_page{.rows = 8192, .bytes = 2 * mebibyte};

/// A column with one value for each run.
template <class Runs, class Value>
std::shared_ptr<arrow::Array> spread(const DataType& type, const Runs& runs, std::size_t rows,
                                     const Value& value_of) {
  using Number = decltype(value_of(runs.front()));
  Bytes values = Bytes::unlimited();
  values.extend(rows * sizeof(Number));
  auto next = values.as<Number>().begin();
  for (const auto& run : runs) next = std::fill_n(next, run.rows, value_of(run));
  Flags nulls(values.budget());
  return arrow::MakeArray(make_array(type, rows, std::move(nulls), {values.to_arrow()}));
}

}  // namespace

Intake::Intake(std::string topic, const DecodeOptions& options, Columns& columns,
               std::uint64_t seed, Sink sink)
    : topic_(std::move(topic)),
      options_(&options),
      columns_(&columns),
      sampler_(seed),
      sink_(std::move(sink)) {}

void Intake::add(const MessageBatch& batch, TimePoint now, double weight, WindowBudget budget,
                 Call& call) {
  const auto most_rows = static_cast<std::size_t>(std::min(budget.share().rows, largest_page.rows));
  const std::size_t most_bytes = std::min(budget.share().bytes, largest_page.bytes);
  const std::size_t size = batch.messages.size();
  std::vector<Message>& kept = page_.batch.messages;
  for (std::size_t next = 0; next < size;) {
    const std::size_t began = next;
    const std::size_t had = kept.size();
    const auto has_room = [&] { return kept.size() < most_rows && page_.bytes < most_bytes; };
    while (has_room() && next < size) {
      next += std::min(sampler_.skip(weight), size - next);
      if (next == size) break;
      page_.bytes += kept.emplace_back(batch.messages[next++]).size();
    }
    const std::size_t rows = kept.size() - had;
    if (rows > 0) {
      page_.batch.share_blocks_of(batch);
      page_.runs.push_back({.rows = rows, .at = now, .weight = weight});
    }
    page_.tally.include({.first = now,
                         .last = now,
                         .messages = static_cast<std::int64_t>(next - began),
                         .rows = static_cast<std::int64_t>(rows),
                         .sampled = weight > 1});
    if (!has_room()) submit(call);
  }
}

void Intake::submit(Call& call) {
  PageSchemas found = look_up_schemas(topic_, page_.batch.messages, *options_, call);
  decoding_.submit([this, page = std::exchange(page_, {}), schemas = std::move(found)]() mutable {
    return Finished{.decoded = Decoded::of(topic_, page.batch.messages, *options_, schemas),
                    .runs = std::move(page.runs),
                    .tally = std::move(page.tally)};
  });
  if (decoding_.full()) hand_on(decoding_.take(call));
}

void Intake::flush(Call& call) {
  if (page_.tally.messages > 0) submit(call);
  while (!decoding_.empty()) hand_on(decoding_.take(call));
}

void Intake::hand_on(Finished page) {
  const auto rows = static_cast<std::size_t>(page.tally.rows);
  const auto received_at = spread(
      columns_->schema()->field(0)->type(), page.runs, rows,
      [](const Run& run) { return std::chrono::microseconds(run.at.time_since_epoch()).count(); });
  const auto weights =
      spread(arrow::float64(), page.runs, rows, [](const Run& run) { return run.weight; });
  std::int64_t first = 0;
  for (auto& batch : page.decoded.batches) {
    const std::int64_t count = batch->num_rows();
    columns_->meet(*batch);
    batch = columns_->fit(*batch, received_at->Slice(first, count), weights->Slice(first, count),
                          page.tally.misfits);
    first += count;
  }
  page.tally.failures = page.decoded.failures;
  sink_(page.decoded.batches, page.tally);
}

}  // namespace streammill::watch

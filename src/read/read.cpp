#include "read/read.h"

#include <arrow/table.h>

#include <utility>

#include "base/text.h"
#include "read/job.h"
#include "read/table.h"

namespace streammill {
namespace {

/// Refuses a read that is plainly too large, rather than filling the memory first.
void check_projection(const Progress& progress, const MemoryBudget& budget) {
  constexpr std::size_t enough_to_tell = 256 * mebibyte;
  if (!progress.fraction || *progress.fraction <= 0 || budget.used() < enough_to_tell) return;
  const auto projected =
      static_cast<std::size_t>(static_cast<double>(budget.used()) / *progress.fraction);
  if (projected / 2 > budget.limit()) throw budget.refusal(projected);
}

ReadResult read_once(Topic& topic, const Job& job) {
  Call& call = *job.call;
  const std::unique_ptr<Pass> pass = topic.open(Order::held);
  Chunks decoding(*pass->source, topic.name(), topic.decode_options(), job.budget);
  TableBuilder rows;
  std::optional<Error> failure;
  try {
    rows.drain(decoding, call);
  } catch (const Error& error) {
    if (!cuts_short(error)) throw;
    failure = error;
    pass->source->give_up();
    call.lift_timeout();
    rows.drain(decoding, call);
  }
  rows.allow_for(topic.searched());
  const auto [table, warnings] = rows.finish(topic.decode_options(), call);
  if (failure) {
    throw IncompleteRead(fmt("the read of {} stopped short, with {}: {}", in_quotes(topic.name()),
                             counted(table->num_rows(), "row"), failure->what()),
                         table);
  }
  return {
      .table = table, .warning = topic.warning(*pass, warnings), .commit = topic.commit_for(*pass)};
}

}  // namespace

Budget ReadOptions::new_budget() const {
  return std::make_shared<MemoryBudget>(max_memory_bytes ? *max_memory_bytes
                                                         : MemoryBudget::default_limit());
}

ReadResult read(Broker& broker, const ReadOptions& options, Call& call) {
  const Selection& selection = options.selection;
  Job job(broker, options, call);
  if (!selection.where) job.meter.stop_at(selection.limit);
  // With these, how many rows are still to come is unknown.
  if (!selection.until && !selection.where) {
    job.meter.on_beat([&](const Progress& now) { check_projection(now, *job.budget); });
  }
  Topic topic(job, options);
  ReadResult result;
  topic.with_settled_filter([&] { result = read_once(topic, job); });
  return result;
}

}  // namespace streammill

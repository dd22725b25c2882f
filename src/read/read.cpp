#include "read/read.h"

#include <arrow/table.h>

#include <utility>

#include "base/text.h"
#include "read/newest_first.h"
#include "read/oldest_first.h"
#include "read/table_builder.h"
#include "read/whole_ranges.h"
#include "schema/names.h"

namespace streammill {
namespace {

void validate(const ReadOptions& options) {
  options.selection.validate();
  const DecodeOptions& decode = options.decode;
  if (decode.columns && (decode.format == Format::text || decode.format == Format::bytes)) {
    for (const std::string& name : *decode.columns) {
      if (is_metadata_column(name)) continue;
      throw Error(ErrorCode::invalid_argument,
                  fmt("columns names {}, but text and bytes have no fields: each value is in "
                      "_sm_value. Leave out columns or format.",
                      in_quotes(name)));
    }
  }
}

std::unique_ptr<Source> open_source(Scan& scan, const Budget& budget) {
  const Selection& selection = scan.selection();
  std::vector<Range> ranges = scan.selected_ranges();
  const std::int64_t limit = selection.limit.value_or(unlimited);
  if (limit == 0) ranges.clear();
  if (!selection.offset.newest_first) return oldest_first(scan, ranges, limit, budget);
  if (selection.limit) return newest_first(scan, ranges, limit, limit, budget);
  return sorted_newest_first(as_they_arrive(scan, ranges), budget);
}

/// Refuses a read that is plainly too large, rather than filling the memory first.
void check_projection(const Progress& progress, const MemoryBudget& budget) {
  constexpr std::size_t enough_to_tell = 256 * mebibyte;
  if (!progress.fraction || *progress.fraction <= 0 || budget.used() < enough_to_tell) return;
  const auto projected =
      static_cast<std::size_t>(static_cast<double>(budget.used()) / *progress.fraction);
  if (projected / 2 > budget.limit()) throw budget.refusal(projected);
}

bool leaves_partial_result(ErrorCode code) {
  return code == ErrorCode::unreachable || code == ErrorCode::timeout ||
         code == ErrorCode::broker || code == ErrorCode::offset_out_of_range;
}

}  // namespace

ReadResult read(Broker& broker, const ReadOptions& options, Call& call) {
  validate(options);
  const Selection& selection = options.selection;
  const auto budget = std::make_shared<MemoryBudget>(
      options.max_memory_bytes ? *options.max_memory_bytes : MemoryBudget::default_limit());
  ProgressMeter meter(call, options.on_progress);
  meter.stop_at(selection.limit);
  // With `until`, how much is left to read is unknown.
  if (!selection.until) meter.on_beat([&](const Progress& now) { check_projection(now, *budget); });

  const std::unique_ptr<Reader> reader = broker.open_reader(
      {.topic = selection.topic, .partitions = selection.chosen_partitions(), .budget = budget},
      call);
  Scan scan(*reader, selection, meter, call);
  const std::unique_ptr<Source> source = open_source(scan, budget);
  TableBuilder builder(selection.topic, options.decode, budget);
  const auto drain = [&] {
    for (MessageBatch batch = source->next(); !batch.messages.empty(); batch = source->next()) {
      builder.add(std::move(batch), call);
    }
  };
  try {
    drain();
  } catch (const Error& error) {
    if (!leaves_partial_result(error.code())) throw;
    source->give_up();
    drain();
    const ReadResult partial = std::move(builder).finish(call);
    throw IncompleteRead(
        fmt("the read of {} stopped short, with {}: {}", in_quotes(selection.topic),
            counted(partial.table->num_rows(), "row"), error.what()),
        partial.table);
  }
  ReadResult result = std::move(builder).finish(call);
  result.warning = trim(source->warning() + " " + result.warning);
  return result;
}

}  // namespace streammill

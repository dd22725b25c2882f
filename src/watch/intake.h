#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/workers.h"
#include "message/batch.h"
#include "watch/columns.h"
#include "watch/sampler.h"
#include "watch/window.h"

namespace streammill::watch {

/// Samples messages, decodes the kept ones on worker threads, and hands on their rows in order,
/// fitted to the columns. Not thread-safe.
class Intake {
 public:
  using Sink = std::function<void(const arrow::RecordBatchVector&, const Tally&)>;

  /// `options` and `columns` must outlive it.
  Intake(std::string topic, const DecodeOptions& options, Columns& columns, std::uint64_t seed,
         Sink sink);

  /// Keeps each message with a chance of 1 / `weight`.
  void add(const MessageBatch& batch, TimePoint now, double weight, WindowBudget budget,
           Call& call);
  /// Hands on everything that was added.
  void flush(Call& call);

 private:
  /// Neighbouring rows that came together.
  struct Run {
    std::size_t rows = 0;
    TimePoint at;
    double weight = 1;
  };
  struct Page {
    MessageBatch batch;
    std::size_t bytes = 0;
    std::vector<Run> runs;
    Tally tally;
  };
  struct Finished {
    Decoded decoded;
    std::vector<Run> runs;
    Tally tally;
  };

  void submit(Call& call);
  void hand_on(Finished page);

  std::string topic_;
  const DecodeOptions* options_;
  Columns* columns_;
  Sampler sampler_;
  Sink sink_;
  Page page_;
  OrderedTasks<Finished> decoding_;
};

}  // namespace streammill::watch

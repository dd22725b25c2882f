#pragma once

#include <string>
#include <vector>

#include "base/call.h"
#include "base/workers.h"
#include "codec/chunk.h"
#include "read/read.h"

namespace streammill {

/// Decodes batches on worker threads while more arrive, then joins them into one table.
class TableBuilder {
 public:
  TableBuilder(std::string topic, DecodeOptions options, Budget budget)
      : topic_(std::move(topic)), options_(std::move(options)), budget_(std::move(budget)) {}

  /// Waits if the workers are behind.
  void add(MessageBatch batch, Call& call);

  ReadResult finish(Call& call) &&;

 private:
  void collect_one(Call& call);

  std::string topic_;
  DecodeOptions options_;
  Budget budget_;
  Findings findings_;
  std::vector<Chunk> chunks_;
  OrderedTasks<Chunk> decoding_;
};

}  // namespace streammill

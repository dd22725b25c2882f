#pragma once

#include <optional>
#include <string>

#include "base/call.h"
#include "base/workers.h"
#include "codec/chunk.h"
#include "read/source.h"

namespace streammill {

struct Decoded {
  Chunk chunk;
  /// Only where they were asked to be kept.
  MessageBatch messages;
};

/// A source's pages, decoded on worker threads while the next are fetched, and given in order.
class Chunks {
 public:
  /// `source` and `options` must outlive this object, and `options` its chunks too.
  Chunks(Source& source, std::string topic, const DecodeOptions& options, Budget budget,
         bool keep_messages = false);

  /// Nothing at the end. If the source throws, what it had given is still to come.
  std::optional<Decoded> next(Call& call);

 private:
  Source* source_;
  std::string topic_;
  const DecodeOptions* options_;
  Budget budget_;
  bool keep_messages_;
  bool exhausted_ = false;
  std::size_t given_ = 0;
  OrderedTasks<Decoded> decoding_;
};

}  // namespace streammill

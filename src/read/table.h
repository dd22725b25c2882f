#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <vector>

#include "read/chunks.h"

namespace streammill {

/// Holds decoded chunks until all are known, and so their types.
class TableBuilder {
 public:
  struct Result {
    std::shared_ptr<arrow::Table> table;
    std::vector<std::string> warnings;
  };

  /// Keeps what had come if `chunks` throws.
  void drain(Chunks& chunks, Call& call);

  void allow_for(const Findings& others) { findings_.include(others); }

  Result finish(const DecodeOptions& options, Call& call);

 private:
  Findings findings_;
  std::vector<Chunk> chunks_;
};

}  // namespace streammill

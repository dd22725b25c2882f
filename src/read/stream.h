#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>

#include "read/read.h"

namespace streammill {

/// The selected messages as batches of one schema, in bounded memory. Not thread-safe.
class BatchStream {
 public:
  /// Unless the options declare a schema, it first reads the messages once to find their types.
  /// The timeout is for that, and then for each batch. `broker` must outlive the stream.
  BatchStream(Broker& broker, const ReadOptions& options, Call::Options call);
  BatchStream(const BatchStream&) = delete;
  BatchStream& operator=(const BatchStream&) = delete;
  BatchStream(BatchStream&&) = delete;
  BatchStream& operator=(BatchStream&&) = delete;
  ~BatchStream();

  [[nodiscard]] const std::shared_ptr<arrow::Schema>& schema() const;

  /// Null at the end. Throws incomplete_read if it cannot get there.
  std::shared_ptr<arrow::RecordBatch> next();

  /// What the user must be told about the rows, or empty. Whole once next() has given null.
  [[nodiscard]] std::string warning() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace streammill

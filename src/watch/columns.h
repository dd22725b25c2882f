#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "codec/decode_options.h"
#include "codec/registry/registry.h"
#include "message/message.h"
#include "watch/analysis.h"

namespace streammill::watch {

/// Throws invalid_argument for settings that cannot work on this cluster.
DecodeOptions decode_options(const Cluster& cluster, const TopicSettings& settings);

/// Some messages as rows, in the types that they alone have.
struct Decoded {
  /// Row i is message i. Thread-safe.
  static Decoded of(const std::string& topic, std::span<const Message> messages,
                    const DecodeOptions& options, const PageSchemas& schemas);

  /// More than one where the messages pass one of the decoder's limits together.
  std::vector<std::shared_ptr<arrow::RecordBatch>> batches;
  std::int64_t failures = 0;
  std::string first_failure;
};

/// How many values did not fit, by column.
using Misfits = std::map<std::string, std::int64_t>;

/// Keeps the number of names bounded, since they come from messages.
void count_misfits(Misfits& misfits, const std::string& column, std::int64_t count);

/// A window's columns, which only grow. Not thread-safe.
class Columns {
 public:
  /// Throws invalid_argument if `saved` is neither empty nor from saved().
  Columns(const DecodeOptions& options, const std::string& saved);

  /// `_received_at`, the payload, `_sample_weight` and the metadata.
  [[nodiscard]] const std::shared_ptr<arrow::Schema>& schema() const { return schema_; }
  /// Something has shown what the payload holds.
  [[nodiscard]] bool are_known() const { return !has_fields_ || !payload_.empty(); }
  [[nodiscard]] std::string saved() const;

  /// Grows to hold what it can of the rows.
  void meet(const arrow::RecordBatch& decoded);
  /// The rows under schema(), with null for each misfit.
  [[nodiscard]] std::shared_ptr<arrow::RecordBatch> fit(const arrow::RecordBatch& decoded,
                                                        std::shared_ptr<arrow::Array> received_at,
                                                        std::shared_ptr<arrow::Array> weights,
                                                        Misfits& misfits) const;

 private:
  void make_schemas();

  bool has_fields_;
  arrow::FieldVector payload_;
  arrow::FieldVector metadata_;
  /// The payload and the metadata.
  std::shared_ptr<arrow::Schema> decoded_;
  std::shared_ptr<arrow::Schema> schema_;
};

}  // namespace streammill::watch

#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "land/changes.h"

namespace streammill::land {

/// A message that a user made up, to try a function on.
struct TrialMessage {
  std::optional<std::string_view> value;
  /// The value is a record as JSON, to be encoded first if the spec has a binary schema.
  bool is_record = false;
  std::optional<std::string_view> key;
  std::vector<Header> headers;
  std::int64_t timestamp_ms = Message::no_timestamp;
  PartitionId partition = 0;
};

struct Trial {
  /// What the spec's function would be given. Null if there are no rows.
  std::shared_ptr<arrow::Table> rows;
  Rejections rejections;
  std::vector<std::string> warnings;
};

/// Decodes the messages as one batch, with no broker or table. Offsets count from 0 in each
/// partition. Throws invalid_argument for a record that the schema cannot encode.
Trial decode_trial(const PipelineSpec& spec, std::span<const TrialMessage> messages, Call& call);

}  // namespace streammill::land

#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/error.h"
#include "base/time.h"
#include "codec/decode_options.h"
#include "lake/name.h"
#include "lake/properties.h"

namespace streammill::land {

enum class Cdc : std::uint8_t { append, upsert, debezium };

std::string_view name_of(Cdc cdc);
/// Throws invalid_argument, listing the modes.
Cdc parse_cdc(std::string_view text);

/// When the staged messages are committed. The first threshold that is met wins.
struct Rollover {
  /// The most that one batch may hold, as it is all in memory.
  static constexpr std::size_t max_bytes = 1024 * mebibyte;

  Duration age = std::chrono::seconds(10);
  std::size_t bytes = 64 * mebibyte;
  std::optional<std::int64_t> messages;
};

/// Makes each table's rows, or null for none, out of a batch's decoded rows. It runs on the
/// pipeline's thread, and throws a FunctionFailed if the user's code does.
using Function = std::function<std::vector<std::shared_ptr<arrow::Table>>(
    const std::shared_ptr<arrow::Table>& rows)>;

/// Its message is what the user's code raised, with the traceback.
class FunctionFailed : public Error {
 public:
  explicit FunctionFailed(const std::string& message)
      : Error(ErrorCode::pipeline_stopped, message) {}
};

/// What `streammill land`, a publisher and a dataset all come down to.
struct PipelineSpec {
  std::string topic;
  /// Empty for all of them.
  std::vector<PartitionId> partitions;
  /// Where a table without a checkpoint starts. Otherwise at the earliest message.
  std::optional<TimePoint> since;
  /// Stop at the ends that the partitions have at the start.
  bool until_end = false;

  DecodeOptions decode;
  /// A dataset's payload columns, in Iceberg's types. Other fields are left out, and a message that
  /// does not fit, or lacks a value that is not nullable, is a reject.
  std::shared_ptr<arrow::Schema> columns;

  /// One, unless there is a function. Rejects go beside the first.
  std::vector<lake::TableName> tables;
  Function function;
  /// Each version of a function's table holds just that batch's rows.
  bool replaces = false;

  Cdc cdc = Cdc::append;
  /// If empty, a keyed table keeps the key it has, or else takes it from the messages' keys.
  std::vector<std::string> primary_key;
  /// What Debezium sends in place of a large value that did not change.
  std::string unavailable_value = "__debezium_unavailable_value";
  std::vector<std::string> partition_by;
  /// The top-level column that says when a row happened.
  std::string event_time;
  std::optional<Duration> max_lateness;
  std::optional<Duration> max_age;

  Rollover rollover;
  /// Go on when messages were lost to retention, or the topic was made again.
  bool skips_gaps = false;
  /// Land the whole topic afresh, then replace each table in one commit.
  bool rebuilds = false;
  /// A batch of a thousand messages or more stops the pipeline if more than this share are rejects.
  double max_reject_share = 0.5;
  /// With the table's name, names the group that shows lag monitors how far it is.
  std::string group_id;
  /// Kept with the rejects, so that a replay can decode them in the same way. Holds no secrets.
  lake::Properties replay_settings;

  [[nodiscard]] bool is_keyed() const { return cdc != Cdc::append; }

  /// Throws invalid_argument for options that cannot work together.
  void validate() const;
};

}  // namespace streammill::land

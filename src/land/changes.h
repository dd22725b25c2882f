#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/call.h"
#include "land/spec.h"
#include "message/message.h"

namespace streammill::land {

/// A message's place in its batch. Along one partition, a later message has a greater number.
using MessageNumber = std::uint32_t;

enum class Action : std::uint8_t {
  /// Adds the row, in place of any with its key if the table is keyed.
  put,
  /// Only its key columns count.
  erase,
  /// Empties the table. Only its metadata columns count.
  truncate,
  /// The key that the `put` of the same message had before, where its unchanged values are.
  former_key,
};

/// Rows that share an action and a schema: the metadata columns, then the payload's.
struct ChangeGroup {
  Action action = Action::put;
  std::shared_ptr<arrow::RecordBatch> rows;
  /// For each row. Ascending.
  std::vector<MessageNumber> messages;
  /// By message: top-level columns that are null here, but keep the value that they have.
  std::map<MessageNumber, std::vector<std::string>> unchanged;
  /// By message: the only columns of the payload that it sets. The others are unchanged.
  std::map<MessageNumber, std::vector<std::string>> patches;
};

/// The reason for each message that cannot land.
using Rejections = std::map<MessageNumber, std::string>;

/// What a batch of messages asks of a table. A message that is in no group and not rejected asks
/// nothing, as the tombstone after a Debezium delete.
struct Changes {
  std::vector<ChangeGroup> groups;
  Rejections rejections;
  /// Of a keyed table. Empty if it is yet to be learnt from a message.
  std::vector<std::string> key;
  /// What the user should know about how values were read.
  std::vector<std::string> warnings;
};

/// Decodes on every core. `key` is the table's, if it is known. A message that will not decode is
/// no error; a registry that cannot be reached is.
Changes decode_changes(const PipelineSpec& spec, const std::vector<std::string>& key,
                       std::span<const Message> messages, Call& call);

}  // namespace streammill::land

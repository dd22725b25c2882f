#pragma once

#include <span>
#include <vector>

#include "base/memory.h"
#include "land/changes.h"

namespace streammill::land {

using Numbers = std::vector<MessageNumber>;

/// Runs of `numbers` that are each a good task for one core.
std::vector<std::span<const MessageNumber>> pages_of(std::span<const Message> messages,
                                                     std::span<const MessageNumber> numbers);

/// Gives messages of one batch the rows that `read` would. Its arguments must outlive it.
class RowDecoder {
 public:
  /// Rejections and warnings go to `changes`.
  RowDecoder(const PipelineSpec& spec, std::span<const Message> messages, Changes& changes,
             Call& call);

  /// Groups that share a schema, which a message that will not decode has no part in.
  std::vector<ChangeGroup> puts(std::span<const MessageNumber> numbers);

  /// The same for messages without values, whose rows have only the metadata columns.
  std::vector<ChangeGroup> metadata(std::span<const MessageNumber> numbers, Action action);

 private:
  std::vector<ChangeGroup> decode(std::span<const MessageNumber> numbers,
                                  const DecodeOptions& options, const arrow::FieldVector& exact);

  const PipelineSpec* spec_;
  std::span<const Message> messages_;
  Changes* changes_;
  Call* call_;
  Budget budget_;
};

/// For the rows of one batch.
Budget new_budget();

/// Gives the decimals of `table` the digits that `messages` have, in place of those of a double.
void keep_decimals_exact(Changes& changes, std::span<const Message> messages,
                         const arrow::Schema& table);

}  // namespace streammill::land

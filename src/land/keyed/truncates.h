#pragma once

#include <set>
#include <string>
#include <vector>

#include "lake/manifest.h"
#include "land/keyed/change_list.h"

namespace streammill::land {

/// A truncate comes in one partition, so the others may deliver what came before it afterwards, or
/// have delivered what came after it already. Where stamps cannot tell, arrival does.
class Truncates {
 public:
  /// Takes the truncates out of `list`, and with them every change that came before one of them, or
  /// before the one in `memo`. Throws unsupported_table for a memo that it cannot read.
  Truncates(const std::string& memo, ChangeList& list);

  /// Whether the batch has one.
  [[nodiscard]] bool any() const { return !of_batch_.empty(); }
  /// Whether a row that is in the table came after them all.
  [[nodiscard]] bool spare(const Stamp& stored) const;
  /// False only if they spare no row of the file.
  [[nodiscard]] bool may_spare(const lake::DataFile& file, const arrow::Schema& columns) const;

  /// The latest truncate, for the next batch.
  [[nodiscard]] std::string memo() const;

 private:
  struct Truncate {
    Stamp stamp;
    /// Nothing if it is from an earlier batch.
    std::optional<MessageNumber> message;
    /// The partitions that have delivered something later, and so nothing earlier any more.
    std::set<std::optional<PartitionId>> passed;

    [[nodiscard]] bool precedes(const Stamp& other, MessageNumber other_message) const;
    /// Given each change in turn, says whether it is to be applied.
    bool admits(const Stamp& other, MessageNumber other_message);
  };

  static Truncate parse(const std::string& memo);

  /// The last of each partition.
  std::vector<Truncate> of_batch_;
  std::optional<Truncate> latest_;
};

}  // namespace streammill::land

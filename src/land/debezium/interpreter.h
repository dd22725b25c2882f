#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "land/debezium/event.h"
#include "land/debezium/payloads.h"
#include "land/debezium/placeholder.h"

namespace streammill::land::debezium {

/// Works out what each of some messages asks of a table. Not thread-safe.
class Interpreter {
 public:
  using Names = std::vector<std::string>;

  /// `messages` must outlive it. `key` is the table's, or empty if it is not known.
  Interpreter(const PipelineSpec& spec, Names key, std::span<const Message> messages,
              const PageSchemas& schemas, const Budget& budget);

  /// The fields of the key of the first change that has any.
  Names first_key();

  /// Rows ascend. Its types last as long as this does. Throws Unusable or record::Misfit.
  Change change_at(std::size_t row);

 private:
  using Cells = std::vector<Cell>;

  /// The message's key, by the table's names. It is read only when a change needs it.
  const Cells& message_key();
  [[nodiscard]] const Cell* usable(const Cells& cells, std::string_view name) const;
  /// Each key column from `cells`, or else from the message's key.
  Cells key_from(const Cells& cells, std::string_view holder);
  bool is_padded(const Cells& before);
  std::optional<Cells> earlier_key(const Cells& key);
  std::optional<Cells> key_in_header(const Cells& key);

  void add_put(Change& change);
  void add_delete(Change& change);
  void add_tombstone(Change& change);

  Names key_;
  std::span<const Message> messages_;
  Placeholder placeholder_;
  Payloads values_;
  Payloads keys_;
  Unwrapper headers_;
  /// By partition: the key of its last message, if that was a delete.
  std::map<PartitionId, std::optional<std::string_view>> deleted_;

  /// The message in hand.
  std::size_t row_ = 0;
  Event event_;
  std::optional<Cells> message_key_;
};

}  // namespace streammill::land::debezium

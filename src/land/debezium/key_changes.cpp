#include "land/debezium/key_changes.h"

#include <algorithm>
#include <map>
#include <utility>

#include "codec/record/exact.h"
#include "codec/typed/router.h"
#include "land/debezium/event.h"
#include "land/debezium/payloads.h"
#include "land/debezium/placeholder.h"
#include "land/row_decoder.h"
#include "land/rows.h"

namespace streammill::land::debezium {
namespace {

/// The halves at one position of the database's log.
struct KeyChange {
  std::vector<Half> halves;
  /// Deletes less creates.
  int balance = 0;
  /// The creates that leave out values.
  std::vector<MessageNumber> partial;
};

using KeyChanges = std::map<std::int64_t, KeyChange>;

KeyChanges read_key_changes(const PipelineSpec& spec, std::span<const Message> messages,
                            std::span<const Half> halves, Call& call) {
  std::vector<Message> own;
  own.reserve(halves.size());
  for (const Half& half : halves) own.push_back(messages[half.message]);
  const PageSchemas schemas = look_up_schemas(spec.topic, own, spec.decode, call);
  Payloads values(own, Role::value, spec.decode, schemas, new_budget());
  const Placeholder placeholder(spec.unavailable_value);
  const auto is_left_out = [&](const Cell& cell) { return placeholder.matches(cell.value); };

  KeyChanges changes;
  for (std::size_t row = 0; row < own.size(); ++row) {
    try {
      const Event event = Event::read(values.at(row));
      if (!event.source_position) continue;
      KeyChange& change = changes[*event.source_position];
      change.halves.push_back(halves[row]);
      change.balance += event.operation == Event::Operation::remove ? 1 : -1;
      if (std::ranges::any_of(event.after, is_left_out))
        change.partial.push_back(halves[row].message);
    } catch (const Unusable&) {
      continue;  // It is rejected when it lands.
    } catch (const record::Misfit&) {
      continue;
    }
  }
  return changes;
}

}  // namespace

bool is_half(const Message& message) {
  // The tombstone after a delete has its headers.
  if (message.headers_size == 0 || !message.value()) return false;
  bool found = false;
  message.for_each_header([&found](const Header& header) {
    found = found || header.name == old_key_header || header.name == new_key_header;
  });
  return found;
}

Pairing pair_halves(const PipelineSpec& spec, std::span<const Message> messages,
                    std::span<const Half> halves, Call& call) {
  const KeyChanges changes = read_key_changes(spec, messages, halves, call);
  // For each partition, the halves that are not yet known to wait.
  std::map<PartitionId, std::map<MessageNumber, const KeyChange*>> landing;
  std::vector<const KeyChange*> to_hold;
  for (const auto& [position, change] : changes) {
    for (const Half& half : change.halves)
      landing[messages[half.message].partition][half.message] = &change;
    if (change.balance != 0 && !change.halves.front().is_overdue) to_hold.push_back(&change);
  }

  // What follows a waiting half waits with it, and so then do the other halves of those.
  std::map<PartitionId, MessageNumber> first_waiting;
  while (!to_hold.empty()) {
    const KeyChange& change = *to_hold.back();
    to_hold.pop_back();
    for (const Half& half : change.halves) {
      const PartitionId partition = messages[half.message].partition;
      auto& own = landing[partition];
      for (auto later = own.find(half.message); later != own.end(); later = own.erase(later)) {
        first_waiting[partition] = half.message;
        if (later->second != &change) to_hold.push_back(later->second);
      }
    }
  }

  Pairing pairing;
  for (const auto& [partition, message] : first_waiting) pairing.waiting.push_back(message);
  for (const auto& [position, change] : changes) {
    if (change.balance >= 0) continue;
    for (const MessageNumber number : change.partial) {
      const Message& message = messages[number];
      if (landing[message.partition].contains(number)) pairing.unsure.push_back(message);
    }
  }
  return pairing;
}

}  // namespace streammill::land::debezium

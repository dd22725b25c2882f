#include "land/debezium/interpreter.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "codec/record/exact.h"
#include "land/debezium/key_changes.h"
#include "land/debezium/mongo.h"
#include "schema/names.h"

namespace streammill::land::debezium {
namespace {

using Kind = Value::Kind;
using Operation = Event::Operation;

constexpr std::string_view mongo_id = "_id";

const Cell* find_cell(const std::vector<Cell>& cells, std::string_view name) {
  const auto found = std::ranges::find(cells, name, &Cell::name);
  return found == cells.end() ? nullptr : &*found;
}

/// What Debezium makes up for a column that cannot be null, when it was not given its value.
bool is_blank(const Value& value) {
  if (value.kind == Kind::decimal) return record::as_decimal(value).digits.empty();
  if (value.kind == Kind::text) {
    return value.text.empty() || value.text == "AA==" || value.text.starts_with("1970-01-01");
  }
  return value.number == 0 && value.real == 0 && value.size == 0 &&
         value.text.find_first_not_of('\0') == std::string_view::npos;
}

}  // namespace

Interpreter::Interpreter(const PipelineSpec& spec, Names key, std::span<const Message> messages,
                         const PageSchemas& schemas, const Budget& budget)
    : key_(std::move(key)),
      messages_(messages),
      placeholder_(spec.unavailable_value),
      values_(messages, Role::value, spec.decode, schemas, budget),
      keys_(messages, Role::key, spec.decode, schemas, budget) {}

Interpreter::Names Interpreter::first_key() {
  Names names;
  for (std::size_t row = 0; row < messages_.size() && names.empty(); ++row) {
    try {
      const Event event = Event::read(values_.at(row));
      if (event.before.empty() && event.after.empty() && event.operation != Operation::remove) {
        continue;
      }
      if (event.is_mongo) return {std::string(mongo_id)};
      const Datum key = keys_.at(row);
      for (const Cell& cell : cells_of(key)) names.emplace_back(cell.name);
    } catch (const Unusable&) {
      continue;
    } catch (const record::Misfit&) {
      continue;
    }
  }
  return names;
}

Change Interpreter::change_at(std::size_t row) {
  const Message& message = messages_[row];
  const auto deleted = deleted_.extract(message.partition);
  keys_.check(row);
  row_ = row;
  message_key_.reset();
  event_ = Event::read(values_.at(row));
  Change change{.source_position = event_.source_position, .is_patch = event_.is_patch};
  switch (event_.operation) {
    case Operation::snapshot:
    case Operation::write:
      add_put(change);
      break;
    case Operation::remove:
      add_delete(change);
      deleted_[message.partition] = message.key();
      break;
    case Operation::tombstone:
      if (!deleted || deleted.mapped() != message.key()) add_tombstone(change);
      break;
    case Operation::truncate:
      change.rows.push_back({.action = Action::truncate});
      break;
    case Operation::none:
      break;
  }
  change.owners = std::move(event_.owners);
  return change;
}

const Interpreter::Cells& Interpreter::message_key() {
  if (message_key_) return *message_key_;
  const Datum key = keys_.at(row_);
  event_.owners.push_back(key.value);
  Cells cells = cells_of(key);
  // A tombstone does not say which database it is from.
  const bool is_mongo = event_.is_mongo || (event_.operation == Operation::tombstone &&
                                            key_.size() == 1 && key_.front() == mongo_id);
  if (is_mongo && cells.size() == 1 && cells[0].name == "id" && cells[0].value.kind == Kind::text) {
    const MongoDocument document = MongoDocument::of_id(cells[0].value.text);
    event_.owners.push_back(document.fields);
    cells = cells_of({.value = document.fields});
  } else if (!is_object(key.value) && key_.size() == 1 &&
             !text_in(key.value).starts_with("Struct{")) {
    cells.push_back({.name = key_.front(), .value = key.value, .type = key.type});
  }
  return message_key_.emplace(std::move(cells));
}

const Cell* Interpreter::usable(const Cells& cells, std::string_view name) const {
  const Cell* cell = find_cell(cells, name);
  return cell == nullptr || is_null(cell->value) || placeholder_.matches(cell->value) ? nullptr
                                                                                      : cell;
}

Interpreter::Cells Interpreter::key_from(const Cells& cells, std::string_view holder) {
  if (key_.empty()) {
    throw Unusable("its key names no columns, so its row has no identity. Give primary_key");
  }
  Cells key;
  for (const std::string& name : key_) {
    if (is_metadata_column(name)) continue;
    const Cell* cell = usable(cells, name);
    if (cell == nullptr) cell = usable(message_key(), name);
    if (cell == nullptr) {
      throw Unusable(fmt("neither {} nor its key has the key column {}", holder, in_quotes(name)));
    }
    key.push_back(*cell);
  }
  return key;
}

bool Interpreter::is_padded(const Cells& before) {
  const auto looks_made_up = [&](const std::string& name) {
    const Cell* cell = find_cell(before, name);
    return cell != nullptr && is_blank(cell->value) && find_cell(message_key(), name) == nullptr;
  };
  if (!event_.may_pad || std::ranges::none_of(key_, looks_made_up)) return false;
  return !message_key().empty() && std::ranges::all_of(before, [&](const Cell& cell) {
    return is_blank(cell.value) || cell.name.starts_with("__") ||
           find_cell(message_key(), cell.name) != nullptr;
  });
}

std::optional<Interpreter::Cells> Interpreter::earlier_key(const Cells& key) {
  Cells earlier;
  bool differs = false;
  for (const Cell& now : key) {
    const Cell* then = usable(event_.before, now.name);
    earlier.push_back(then != nullptr ? *then : now);
    differs = differs || (then != nullptr && json_of(then->value) != json_of(now.value));
  }
  if (!differs || is_padded(event_.before)) return std::nullopt;
  return earlier;
}

std::optional<Interpreter::Cells> Interpreter::key_in_header(const Cells& key) {
  std::optional<std::string_view> text;
  messages_[row_].for_each_header([&](const Header& header) {
    if (header.name == old_key_header) text = header.value;
  });
  if (!text) return std::nullopt;
  const Datum old = headers_.read(*text).value_or(Datum());
  if (!is_object(old.value)) {
    throw Unusable(
        fmt("it has values that did not change, and its header {} is not JSON, so they cannot be "
            "found. Set header.converter to JsonConverter on the connector",
            old_key_header));
  }
  event_.owners.push_back(old.value);
  Cells former = key;
  for (Cell& cell : former) {
    const Datum given = old.member(cell.name);
    if (is_null(given.value)) continue;
    cell.value = given.value;
    if (given.type != nullptr) cell.type = given.type;
  }
  return former;
}

void Interpreter::add_put(Change& change) {
  Cells& after = event_.after;
  const Cells key = key_from(after, "its row");
  for (const Cell& cell : key) {
    const auto own = std::ranges::find(after, cell.name, &Cell::name);
    if (own == after.end()) {
      after.insert(after.begin(), cell);
    } else {
      *own = cell;
    }
  }
  if (event_.operation == Operation::write && !event_.is_mongo) {
    for (Cell& cell : after) {
      if (!placeholder_.matches(cell.value)) continue;
      change.unchanged.emplace_back(cell.name);
      cell.value = {};
    }
  }
  std::optional<Cells> former = earlier_key(key);
  if (former) change.rows.push_back({.action = Action::erase, .cells = *former});
  if (!change.unchanged.empty() || change.is_patch) {
    if (!former) former = key_in_header(key);
    if (former) change.rows.push_back({.action = Action::former_key, .cells = *former});
  }
  change.rows.push_back({.action = Action::put, .cells = std::move(after)});
}

void Interpreter::add_delete(Change& change) {
  if (is_padded(event_.before)) {
    throw Unusable(
        "it deletes a row of which only the database's own key was logged, and the table has "
        "another. Set REPLICA IDENTITY FULL on the source table, or leave out primary_key");
  }
  change.rows.push_back({.action = Action::erase, .cells = key_from(event_.before, "'before'")});
}

void Interpreter::add_tombstone(Change& change) {
  // No change has given the table a key yet, so it has no row to delete.
  if (key_.empty()) return;
  change.rows.push_back({.action = Action::erase,
                         .cells = key_from({}, "this tombstone, which may follow a delete,")});
}

}  // namespace streammill::land::debezium

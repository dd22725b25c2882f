#include "land/debezium/event.h"

#include <algorithm>
#include <utility>

#include "base/numbers.h"
#include "base/text.h"
#include "land/debezium/mongo.h"
#include "land/debezium/payloads.h"

namespace streammill::land::debezium {
namespace {

using Kind = Value::Kind;
using Operation = Event::Operation;

constexpr std::string_view wants_documents =
    "Set capture.mode to change_streams_update_full on the connector";

std::optional<std::int64_t> count_in(std::string_view digits) {
  const auto number = to_number<std::int64_t>(digits);
  return number && *number >= 0 ? number : std::nullopt;
}

std::optional<std::int64_t> count_in(const Value& value) {
  if (value.kind == Kind::decimal && value.spelled) return count_in(value.text);
  if (value.kind != Kind::integer || value.number < 0) return std::nullopt;
  return static_cast<std::int64_t>(value.number);
}

/// One number that sorts as the two do, if they fit in it.
std::optional<std::int64_t> packed(std::optional<std::int64_t> high,
                                   std::optional<std::int64_t> low, std::int64_t low_limit) {
  if (!high || !low || *low >= low_limit || *high > INT64_MAX / low_limit) return std::nullopt;
  return (*high * low_limit) + *low;
}

std::optional<std::int64_t> position_in(const Value& source) {
  if (const auto lsn = find_member(source, "lsn")) return count_in(*lsn);
  if (const std::string_view file = text_in(member(source, "file")); !file.empty()) {
    return packed(count_in(file.substr(file.rfind('.') + 1)), count_in(member(source, "pos")),
                  std::int64_t{1} << 32U);
  }
  const auto order = find_member(source, "ord");
  const auto time_ms = count_in(member(source, "ts_ms"));
  if (!order || !time_ms) return std::nullopt;
  return packed(*time_ms / 1000, count_in(*order).value_or(0), std::int64_t{1} << 31U);
}

Operation operation_of(const Value& code) {
  const std::string_view letter = text_in(code);
  if (letter == "c" || letter == "u") return Operation::write;
  if (letter == "r") return Operation::snapshot;
  if (letter == "d") return Operation::remove;
  if (letter == "t") return Operation::truncate;
  if (letter == "m") return Operation::none;
  throw Unusable(fmt("its op is {}, not one of c, u, d, r, t and m",
                     code.kind == Kind::text ? in_quotes(letter) : "no text"));
}

/// A flattened row may have a column of any one of these names.
bool is_envelope(const Value& value) {
  const bool has_op = find_member(value, "op").has_value();
  if (has_op && is_object(member(value, "source"))) return true;
  const auto is_state = [&](std::string_view name) {
    const auto state = find_member(value, name);
    return state && (is_null(*state) || is_object(*state) || text_in(*state).starts_with('{'));
  };
  if (has_op) return is_state("after") || is_state("before");
  return is_state("after") && is_state("before") && is_object(member(value, "source"));
}

std::vector<Cell> document_cells(std::string_view text, std::string_view what, Event& event) {
  const MongoDocument document = MongoDocument::parse(text, what);
  event.owners.push_back(document.fields);
  std::vector<Cell> cells = cells_of({.value = document.fields});
  for (Cell& cell : cells) {
    const bool is_date = std::ranges::find(document.dates, cell.name) != document.dates.end();
    if (is_date) cell.type = &ConnectType::instant();
  }
  return cells;
}

std::vector<Cell> state_cells(const Datum& envelope, std::string_view name, Event& event) {
  const Datum state = envelope.member(name);
  if (state.value.kind == Kind::text) {
    event.is_mongo = true;
    return document_cells(state.value.text, in_quotes(name), event);
  }
  if (!is_null(state.value) && !is_object(state.value)) {
    throw Unusable(fmt("{} is no row", in_quotes(name)));
  }
  return cells_of(state);
}

/// Only whole top-level fields can be set without knowing the rest of the document.
void read_patch(const Value& description, Event& event) {
  event.is_patch = true;
  if (const Value updated = member(description, "updatedFields"); !is_null(updated)) {
    event.after = document_cells(text_in(updated), "'updatedFields'", event);
  }
  const Value removed = member(description, "removedFields");
  for (std::int64_t i = 0; i < removed.size; ++i) {
    event.after.push_back({.name = text_in(removed.item(i))});
  }
  for (const Cell& cell : event.after) {
    if (cell.name.find('.') == std::string_view::npos) continue;
    throw Unusable(fmt("it changes {}, a part of a field, and lacks the whole document. {}",
                       in_quotes(cell.name), wants_documents));
  }
  if (member(description, "truncatedArrays").size > 0) {
    throw Unusable(fmt("it shortens an array, and lacks the whole document. {}", wants_documents));
  }
}

void read_envelope(const Datum& envelope, Event& event) {
  const Value source = member(envelope.value, "source");
  const std::string_view connector = text_in(member(source, "connector"));
  event.operation = operation_of(member(envelope.value, "op"));
  event.source_position = position_in(source);
  event.is_mongo = connector == "mongodb";
  event.may_pad = connector == "postgresql";
  event.before = state_cells(envelope, "before", event);
  event.after = state_cells(envelope, "after", event);
  const bool is_put = event.operation == Operation::write || event.operation == Operation::snapshot;
  if (!is_put || !event.after.empty()) return;
  const Value description = member(envelope.value, "updateDescription");
  if (!is_object(description)) {
    throw Unusable(event.is_mongo ? fmt("it has no document in 'after'. {}", wants_documents)
                                  : "it has no row in 'after'");
  }
  event.is_mongo = true;
  read_patch(description, event);
}

void read_flattened(const Datum& row, Event& event) {
  const Value deleted = member(row.value, "__deleted");
  const Value code = member(row.value, "__op");
  event.operation = is_null(code) ? Operation::write : operation_of(code);
  if (text_in(deleted) == "true" || (deleted.kind == Kind::boolean && deleted.number != 0)) {
    event.operation = Operation::remove;
  }
  event.source_position = count_in(member(row.value, "__lsn"));
  if (!event.source_position) event.source_position = count_in(member(row.value, "__source_lsn"));
  event.may_pad = true;
  std::vector<Cell>& cells = event.operation == Operation::remove ? event.before : event.after;
  cells = cells_of(row);
  std::erase_if(cells, [](const Cell& cell) { return cell.name == "__deleted"; });
}

}  // namespace

Event Event::read(const Datum& payload) {
  Event event{.owners = {payload.value}};
  if (is_null(payload.value)) {
    event.operation = Operation::tombstone;
  } else if (!is_object(payload.value)) {
    throw Unusable("its value is no object, so it is neither a change nor a row");
  } else if (is_envelope(payload.value)) {
    read_envelope(payload, event);
  } else {
    read_flattened(payload, event);
  }
  return event;
}

std::vector<Cell> cells_of(const Datum& object) {
  std::vector<Cell> cells;
  if (!is_object(object.value)) return cells;
  cells.reserve(static_cast<std::size_t>(object.value.size));
  for (std::int64_t i = 0; i < object.value.size; ++i) {
    const std::string_view name = object.value.key(i).text;
    cells.push_back(
        {.name = name,
         .value = object.value.item(i),
         .type = object.type != nullptr ? object.type->member(name, cells.size()) : nullptr});
  }
  return cells;
}

}  // namespace streammill::land::debezium

// Fields come in any order and any number of times. A row is always the last of its columns, so a
// later value replaces an earlier one by cutting the column back, and a message merges by being
// read into the same row again. What the payload left out is filled in afterwards.
#include "codec/protobuf/decoder.h"

#include <arrow/type.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "codec/json/forms.h"
#include "codec/protobuf/arrow_types.h"
#include "codec/protobuf/meanings.h"
#include "codec/record/decoder.h"

namespace streammill::protobuf {
namespace {

using record::Column;
using record::Place;

struct Slot;

/// A message's fields, bound to columns.
struct Body {
  const MessagePlan* plan = nullptr;
  std::vector<Slot> slots;
  /// By field number, for the low ones.
  std::vector<Slot*> numbered;
  /// Of each oneof, the member that was read last.
  std::vector<Slot*> chosen;
};

struct Slot {
  const FieldPlan* field = nullptr;
  Column* column = nullptr;
  /// Where each value goes: the column, or a list's items.
  Column* values = nullptr;
  Place place;
  /// For a message whose fields are columns, or that wraps one.
  Body body;
  /// Any other message is kept until all of its pieces have come.
  bool is_kept = false;
  std::string_view kept;
  std::unique_ptr<Bytes> joined;
};

struct Scratch {
  Column parts;
  Body body;
  Place place;
};

[[noreturn]] void fail_too_wide(std::uint64_t bits) {
  throw Malformed(fmt("{} does not fit in 32 bits", static_cast<std::int64_t>(bits)));
}

/// Some encoders give a negative number 32 bits, and Google's give it 64.
std::uint32_t read_32_bits(WireReader& in) {
  constexpr std::uint64_t lowest_negative = ~std::uint64_t{INT32_MAX};
  const std::uint64_t bits = in.varint();
  if (bits > UINT32_MAX && bits < lowest_negative) [[unlikely]]
    fail_too_wide(bits);
  return static_cast<std::uint32_t>(bits);
}

void put_enum(const EnumPlan& plan, std::int32_t number, Column& column, std::size_t index) {
  if (const auto name = plan.by_number.find(number); name != plan.by_number.end()) {
    column.put_padded(index, name->second.view());
  } else {
    column.put_written(index, [number](Bytes& out) { forms::append_integer(number, out); });
  }
}

[[gnu::always_inline]] inline void read_scalar(const FieldPlan& field, WireReader& in,
                                               Column& column, std::size_t index) {
  switch (field.type) {
    case Type::float64:
    case Type::fixed64:
    case Type::sfixed64:
      column.put(index, in.fixed<std::uint64_t>());
      break;
    case Type::float32:
    case Type::fixed32:
    case Type::sfixed32:
      column.put(index, in.fixed<std::uint32_t>());
      break;
    case Type::int64:
    case Type::uint64:
      column.put(index, in.varint());
      break;
    case Type::int32:
    case Type::uint32:
      column.put(index, read_32_bits(in));
      break;
    case Type::sint32:
      column.put(index, static_cast<std::int32_t>(from_zigzag(read_32_bits(in))));
      break;
    case Type::sint64:
      column.put(index, from_zigzag(in.varint()));
      break;
    case Type::boolean:
      column.put(index, in.varint() != 0);
      break;
    case Type::string:
      column.put_padded_text(index, read_sized(in));
      break;
    case Type::enumeration:
      put_enum(*field.enumeration, static_cast<std::int32_t>(read_32_bits(in)), column, index);
      break;
    default:
      column.put_padded(index, read_sized(in));
  }
}

/// `column_of` takes a field's index.
template <class ColumnOf>
void bind(Body& body, const MessagePlan& plan, const Place* parent, const ColumnOf& column_of);

void bind_fields(Body& body, const MessagePlan& plan, const Place* parent, Column& columns) {
  bind(body, plan, parent, [&](std::size_t i) -> Column& { return columns.child(i); });
}

void bind_slot(Slot& slot) {
  const FieldPlan& field = *slot.field;
  slot.values = field.repeated && !field.is_map() ? &slot.column->child(0) : slot.column;
  if (field.message == nullptr) return;
  slot.is_kept = !field.is_map() && slot.values->type().id() != arrow::Type::STRUCT;
  if (!slot.is_kept) {
    bind_fields(slot.body, *field.message, &slot.place, *slot.values);
  } else if (field.message->meaning == Meaning::wrapper) {
    Column& own = *slot.values;
    bind(slot.body, *field.message, &slot.place, [&own](std::size_t) -> Column& { return own; });
  }
}

template <class ColumnOf>
void bind(Body& body, const MessagePlan& plan, const Place* parent, const ColumnOf& column_of) {
  body.plan = &plan;
  body.slots.resize(plan.fields.size());
  body.chosen.resize(plan.oneofs);
  body.numbered.resize(16 + (4 * plan.fields.size()));
  for (std::size_t i = 0; i < plan.fields.size(); ++i) {
    const FieldPlan& field = plan.fields[i];
    Slot& slot = body.slots[i];
    slot.field = &field;
    slot.column = &column_of(i);
    slot.place = {.parent = parent, .name = field.name};
    if (field.number < body.numbered.size()) body.numbered[field.number] = &slot;
    bind_slot(slot);
  }
}

Slot* find_slot(Body& body, std::uint32_t number) {
  if (number < body.numbered.size()) [[likely]]
    return body.numbered[number];
  const MessagePlan& plan = *body.plan;
  const auto found = std::ranges::lower_bound(
      plan.in_order, number, {}, [&plan](std::size_t i) { return plan.fields[i].number; });
  const bool is_known = found != plan.in_order.end() && plan.fields[*found].number == number;
  return is_known ? &body.slots[*found] : nullptr;
}

class Decoder final : public record::ColumnDecoder {
 public:
  Decoder(const MessagePlan& message, const arrow::FieldVector& fields,
          const std::vector<bool>& wanted, const Budget& budget)
      : ColumnDecoder(fields, wanted, budget) {
    bind_fields(root_, message, nullptr, columns());
  }

 private:
  void decode(std::size_t row, std::string_view payload) override {
    read_whole(root_, nullptr, payload, row);
  }

  void read_whole(Body& body, const Place* place, std::string_view bytes, std::size_t row) {
    read_fields(body, place, bytes, row);
    complete(body, row);
  }

  void read_fields(Body& body, const Place* place, std::string_view bytes, std::size_t row) {
    for (WireReader in(bytes); in.left() > 0;) {
      now_at(place);
      const Tag tag = read_tag(in);
      Slot* slot = find_slot(body, tag.number);
      if (slot == nullptr) {
        read_contents(in, tag);
        continue;
      }
      now_at(&slot->place);
      const FieldPlan& field = *slot->field;
      if (tag.wire != field.wire) [[unlikely]] {
        read_packed(*slot, tag, in, row);
        continue;
      }
      if (field.oneof) choose(body.chosen[*field.oneof], *slot, row);
      if (field.message == nullptr) {
        read_scalar(field, in, *slot->values, field.repeated ? add_item(*slot, row) : row);
      } else {
        read_message(*slot, tag.wire == Wire::sized ? read_sized(in) : read_contents(in, tag), row);
      }
    }
  }

  static void choose(Slot*& chosen, Slot& slot, std::size_t row) {
    if (chosen != &slot && chosen != nullptr && chosen->column->length() > row) {
      chosen->column->truncate(row);
    }
    chosen = &slot;
  }

  static std::size_t add_item(Slot& slot, std::size_t row) {
    if (slot.column->length() <= row) slot.column->put_list(row);
    return slot.column->add_item();
  }

  /// Google's parsers skip any other wrong wire type, which would hide a wrong schema.
  static void read_packed(Slot& slot, Tag tag, WireReader& in, std::size_t row) {
    const FieldPlan& field = *slot.field;
    if (tag.wire != Wire::sized || !field.repeated || field.message != nullptr) {
      throw Malformed(fmt("the wire type is {}, not {}", static_cast<int>(tag.wire),
                          static_cast<int>(field.wire)));
    }
    for (WireReader items(read_sized(in)); items.left() > 0;) {
      read_scalar(field, items, *slot.values, add_item(slot, row));
    }
  }

  void read_message(Slot& slot, std::string_view bytes, std::size_t row) {
    if (slot.field->repeated) {
      const std::size_t item = add_item(slot, row);
      if (slot.is_kept) {
        convert(slot, bytes, item);
        return;
      }
      if (slot.values != slot.column) slot.values->put_struct(item);
      read_whole(slot.body, &slot.place, bytes, item);
    } else if (slot.is_kept) {
      keep(slot, bytes, row);
    } else {
      if (slot.column->length() <= row) slot.column->put_struct(row);
      read_fields(slot.body, &slot.place, bytes, row);
    }
  }

  /// To join two pieces is to merge them. A null holds the place, so that whatever drops the row
  /// drops the pieces.
  void keep(Slot& slot, std::string_view bytes, std::size_t row) {
    if (slot.column->length() <= row) {
      slot.column->put_null(row);
      slot.kept = bytes;
      if (slot.joined) slot.joined->truncate(0);
      return;
    }
    if (!slot.joined) slot.joined = std::make_unique<Bytes>(budget());
    Bytes& joined = *slot.joined;
    if (joined.size() == 0) joined.append(slot.kept);
    joined.append(bytes);
    joined.fill(Bytes::wide_load, 0);
    joined.truncate(joined.size() - Bytes::wide_load);
    slot.kept = joined.view();
  }

  void complete(Body& body, std::size_t row) {
    for (Slot& slot : body.slots) {
      if (slot.column->length() <= row) fill_in(slot, row);
      if (slot.field->message == nullptr || slot.field->repeated) continue;
      if (slot.column->length() <= row) continue;
      if (slot.is_kept) {
        convert(slot, slot.kept, row);
      } else {
        complete(slot.body, row);
      }
    }
  }

  void fill_in(Slot& slot, std::size_t row) {
    const FieldPlan& field = *slot.field;
    now_at(&slot.place);
    if (field.required) throw Malformed("a required value is missing");
    if (field.repeated) slot.column->put_list(row);
    if (!field.absent_value) return;
    WireReader in(field.absent_value->view());
    if (field.message == nullptr) {
      read_scalar(field, in, *slot.column, row);
    } else {
      read_message(slot, read_sized(in), row);
    }
  }

  void convert(Slot& slot, std::string_view bytes, std::size_t index) {
    const MessagePlan& plan = *slot.field->message;
    now_at(&slot.place);
    if (plan.meaning == Meaning::wrapper) {
      slot.values->truncate(index);
      read_whole(slot.body, &slot.place, bytes, index);
      return;
    }
    const auto make = [&] {
      const auto type = arrow::struct_(to_fields(plan, record::Expansion::shallow()));
      auto made = std::make_unique<Scratch>(Column(arrow::Field("", type), budget()));
      bind_fields(made->body, plan, &made->place, made->parts);
      return made;
    };
    scratches_.with(&plan, make, [&](Scratch& scratch) {
      scratch.place.parent = &slot.place;
      scratch.parts.truncate(0);
      scratch.parts.put_struct(0);
      read_whole(scratch.body, &slot.place, bytes, 0);
      now_at(&slot.place);
      put_meaning(plan.meaning, scratch.parts, *slot.values, index);
    });
  }

  Body root_;
  record::Scratches<Scratch> scratches_;
};

}  // namespace

std::unique_ptr<RecordDecoder> make_decoder(const MessagePlan& message,
                                            const arrow::FieldVector& fields,
                                            const std::vector<bool>& wanted, const Budget& budget) {
  return std::make_unique<Decoder>(message, fields, wanted, budget);
}

}  // namespace streammill::protobuf

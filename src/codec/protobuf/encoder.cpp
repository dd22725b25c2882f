#include "codec/protobuf/encoder.h"

#include <arrow/record_batch.h>

#include "base/text.h"
#include "codec/protobuf/scalar_encoder.h"
#include "codec/record/exact.h"

namespace streammill::protobuf {
namespace {

using record::Misfit;
using record::Value;

bool stands_for(const FieldPlan& field, Meaning meaning) {
  return field.message != nullptr && field.message->meaning == meaning;
}

bool holds_floats(const FieldPlan& field) {
  if (stands_for(field, Meaning::wrapper)) return holds_floats(field.message->fields.front());
  return field.type == Type::float32 || field.type == Type::float64;
}

bool is_unset(const FieldPlan& field, const Value& value) {
  if (!is_missing(value)) return false;
  if (field.repeated) return true;
  if (stands_for(field, Meaning::json_value)) return !value.spelled;
  if (!holds_floats(field)) return true;
  // A missing float must not come back as 0.
  return value.kind == Value::Kind::null && (!value.among_reals || field.has_presence);
}

/// JSON spells every key as a string.
Value as_key(const FieldPlan& field, Value key) {
  if (key.kind != Value::Kind::text || field.type == Type::string) return key;
  if (key.text == "true" || key.text == "false") {
    return {.kind = Value::Kind::boolean, .number = key.text == "true" ? 1 : 0};
  }
  if (!record::Decimal::parse(key.text)) return key;
  return {.kind = Value::Kind::decimal, .spelled = true, .text = key.text};
}

/// The field of google.protobuf.Value that takes this value.
std::size_t json_kind_of(const Value& value) {
  if (is_missing(value)) return 0;
  switch (value.kind) {
    case Value::Kind::integer:
    case Value::Kind::real:
    case Value::Kind::decimal:
      return 1;
    case Value::Kind::text:
      return 2;
    case Value::Kind::boolean:
      return 3;
    case Value::Kind::object:
      return 4;
    case Value::Kind::list:
      return 5;
    default:
      refuse(value, "only what JSON has");
  }
}

/// Appends one row.
class Writer {
 public:
  explicit Writer(Bytes& out) : out_(&out) {}

  void append_fields(const MessagePlan& plan, const Value& object) {
    const std::vector<std::int64_t> members = plan.names.match(object);
    std::vector<const FieldPlan*> chosen(plan.oneofs);
    for (const std::size_t i : plan.in_order) {
      const FieldPlan& field = plan.fields[i];
      record::within(field.name, [&] {
        const Value value = members[i] == record::Names::absent ? Value{} : object.item(members[i]);
        if (is_unset(field, value)) {
          if (field.required) throw Misfit("is missing, and the schema requires it. Add it.");
          return;
        }
        if (field.oneof) choose(chosen[*field.oneof], field);
        append_field(field, value);
      });
    }
  }

 private:
  static void choose(const FieldPlan*& chosen, const FieldPlan& field) {
    if (chosen != nullptr) {
      throw Misfit(fmt("is set beside {}, but a oneof holds one. Make the other null.",
                       in_quotes(chosen->name)));
    }
    chosen = &field;
  }

  template <class Append>
  void sized(const FieldPlan& field, const Append& append) {
    append_tag({.number = field.number, .wire = Wire::sized}, *out_);
    const std::size_t start = out_->size();
    append();
    insert_size(start, *out_);
  }

  void append_field(const FieldPlan& field, const Value& value) {
    if (field.is_map()) {
      append_map(field, record::Entries(value));
    } else if (field.repeated) {
      append_list(field, as_nested(value, Value::Kind::list, "a list"));
    } else if (field.has_presence) {
      append_tagged(field, value);
    } else {
      append_unless_zero(field, value);
    }
  }

  void append_unless_zero(const FieldPlan& field, const Value& value) {
    const std::size_t start = out_->size();
    append_tag({.number = field.number, .wire = field.wire}, *out_);
    const std::size_t after_tag = out_->size();
    append_scalar(field, value, *out_);
    if (out_->view().substr(after_tag) == field.absent_value->view()) out_->truncate(start);
  }

  void append_list(const FieldPlan& field, const Value& list) {
    const auto append_items = [&] {
      for (std::int64_t i = 0; i < list.size; ++i) {
        record::within(i, [&] { append_item(field, list.item(i)); });
      }
    };
    if (field.packed && list.size > 0) {
      sized(field, append_items);
    } else {
      append_items();
    }
  }

  void append_item(const FieldPlan& field, const Value& item) {
    const bool takes_null =
        stands_for(field, Meaning::json_value) || (item.among_reals && holds_floats(field));
    if (item.kind == Value::Kind::null && !takes_null) {
      throw Misfit("is null, which no list in Protobuf can hold. Fill it in, or drop it.");
    }
    if (field.packed) {
      append_scalar(field, item, *out_);
    } else {
      append_tagged(field, item);
    }
  }

  void append_map(const FieldPlan& field, const record::Entries& entries) {
    const FieldPlan& keys = field.message->fields[0];
    const FieldPlan& values = field.message->fields[1];
    for (std::int64_t i = 0; i < entries.size(); ++i) {
      const auto entry = entries.at(i);
      // A struct that stands for a map has a null for each key that only other rows have.
      if (entry.second.kind == Value::Kind::null && !stands_for(values, Meaning::json_value)) {
        continue;
      }
      sized(field, [&] {
        append_tagged(keys, as_key(keys, entry.first));
        const bool is_named = entry.first.kind == Value::Kind::text;
        record::within(is_named ? std::string(entry.first.text) : describe(entry.first),
                       [&] { append_tagged(values, entry.second); });
      });
    }
  }

  void append_tagged(const FieldPlan& field, const Value& value) {
    if (field.type == Type::message) {
      sized(field, [&] { append_message(field, value); });
      return;
    }
    append_tag({.number = field.number, .wire = field.wire}, *out_);
    if (field.type != Type::group) {
      append_scalar(field, value, *out_);
      return;
    }
    append_message(field, value);
    append_tag({.number = field.number, .wire = Wire::end_group}, *out_);
  }

  void append_message(const FieldPlan& field, const Value& value) {
    record::check_depth(++depth_);
    const MessagePlan& plan = *field.message;
    switch (plan.meaning) {
      case Meaning::record:
      case Meaning::entry:
        append_record(plan, value);
        break;
      case Meaning::wrapper:
      case Meaning::json_object:
      case Meaning::json_list:
        append_field(plan.fields.front(), value);
        break;
      case Meaning::json_value:
        append_tagged(plan.fields[json_kind_of(value)],
                      is_missing(value) ? Value{.kind = Value::Kind::integer} : value);
        break;
      default:
        append_quantity(field, value, *out_);
    }
    --depth_;
  }

  void append_record(const MessagePlan& plan, const Value& value) {
    // A list within a list needs a message around it.
    if (value.kind == Value::Kind::list && plan.fields.size() == 1 && plan.fields[0].repeated) {
      append_field(plan.fields[0], value);
    } else {
      append_fields(plan, as_nested(value, Value::Kind::object, "a message"));
    }
  }

  Bytes* out_;
  int depth_ = 1;
};

}  // namespace

std::unique_ptr<RecordEncoder> make_encoder(const MessagePlan& message,
                                            const arrow::RecordBatch& columns) {
  std::vector<std::string> needed;
  for (const FieldPlan& field : message.fields) {
    if (field.required) needed.push_back(field.name);
  }
  record::check_columns(*columns.schema(), message.names, needed);
  return make_encoder(message, record::Cells::of_rows(columns));
}

std::unique_ptr<RecordEncoder> make_encoder(const MessagePlan& message,
                                            std::unique_ptr<record::Cells> rows) {
  return encoder_of(std::move(rows), [&message](const Value& row, Bytes& out) {
    if (row.kind != Value::Kind::object) refuse(row, "a message");
    Writer(out).append_fields(message, row);
  });
}

}  // namespace streammill::protobuf

#include "codec/avro/decoder.h"

#include <arrow/type.h>

#include <unordered_map>

#include "avro/binary.h"
#include "base/text.h"
#include "codec/avro/arrow_types.h"
#include "codec/json/forms.h"
#include "codec/record/decimal.h"
#include "codec/record/decoder.h"

namespace streammill::avro {
namespace {

using record::Column;
using record::PaddedText;
using record::Place;

enum class Step : std::uint8_t {
  boolean,
  int32,
  int64,
  float32,
  float64,
  bytes,
  string,
  symbol,
  record,
  array,
  map,
  nullable,
  choice,
  json,
  rare,
};

/// How one of a schema's types is read into its column.
struct Node {
  Step step = Step::rare;
  Column* column = nullptr;
  /// A record's fields, a union's branches, or the items of an array or a map.
  std::vector<Node> children;
  const std::vector<PaddedText>* symbols = nullptr;
  const Type* type = nullptr;
  Place place;
};

struct Scratch {
  Column column;
  Node node;
};

Step step_for(const Type& type, const Column& column) {
  const bool is_plain = type.logical == Logical::none;
  if (type.kind == Kind::choice && branches_with_values(type).size() <= 1) return Step::nullable;
  if (column.holds_json()) return Step::json;
  if (type.logical == Logical::time) return Step::rare;
  switch (type.kind) {
    case Kind::boolean:
      return Step::boolean;
    case Kind::int32:
      return Step::int32;
    case Kind::int64:
      return Step::int64;
    case Kind::float32:
      return Step::float32;
    case Kind::float64:
      return Step::float64;
    case Kind::bytes:
      return is_plain ? Step::bytes : Step::rare;
    case Kind::string:
      return Step::string;
    case Kind::enumeration:
      return Step::symbol;
    case Kind::record:
      return Step::record;
    case Kind::array:
      return Step::array;
    case Kind::map:
      return Step::map;
    case Kind::choice:
      return Step::choice;
    default:
      return Step::rare;
  }
}

void put_time(const Type& type, std::int64_t ticks, Column& column, std::size_t index) {
  if (ticks < 0 || ticks >= 86'400 * record::power_of_ten(type.scale)) {
    fail_out_of_range("a time of day", ticks);
  }
  if (type.kind == Kind::int32) {
    column.put(index, static_cast<std::int32_t>(ticks));
  } else {
    column.put(index, ticks);
  }
}

void put_bytes(const Type& type, std::string_view bytes, Column& column, std::size_t index) {
  WireReader in(bytes);
  switch (type.logical) {
    case Logical::decimal:
      column.put_decimal(index, bytes, type.scale);
      break;
    case Logical::big_decimal: {
      const std::string_view digits = read_bytes(in);
      column.put_decimal(index, digits, read_int(in));
      if (in.left() > 0) throw Malformed("a big-decimal has bytes left over");
      break;
    }
    case Logical::uuid:
      column.put_written(index, [bytes](Bytes& out) { forms::append_uuid(bytes, out); });
      break;
    case Logical::duration:
      column.put_struct(index);
      for (std::size_t i = 0; i < 3; ++i) column.child(i).put(index, in.fixed<std::uint32_t>());
      break;
    default:
      column.put_padded(index, bytes);
  }
}

class Decoder final : public record::ColumnDecoder {
 public:
  Decoder(const Layout& layout, const std::vector<bool>& wanted, const Budget& budget)
      : ColumnDecoder(layout.fields, wanted, budget), layout_(&layout) {
    fields_.resize(layout.types.size());
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      plan(fields_[i], *layout.types[i], columns().child(i), {.name = layout.fields[i]->name()});
    }
  }

 private:
  void plan(Node& node, const Type& type, Column& column, Place place) {
    node = {.step = step_for(type, column), .column = &column, .type = &type, .place = place};
    if (node.step == Step::json) return;
    if (node.step == Step::symbol) {
      node.symbols =
          &symbols_.try_emplace(&type, type.symbols.begin(), type.symbols.end()).first->second;
    }
    node.children.resize(type.items != nullptr ? 1 : type.fields.size() + type.branches.size());
    const Place inside{.parent = &node.place};
    if (type.items != nullptr) {
      plan(node.children[0], *type.items, column.child(node.step == Step::map ? 1 : 0), inside);
    }
    for (std::size_t i = 0; i < type.fields.size(); ++i) {
      plan(node.children[i], *type.fields[i].type, column.child(i),
           {.parent = &node.place, .name = type.fields[i].name});
    }
    for (std::size_t i = 0, member = 0; i < type.branches.size(); ++i) {
      if (type.branches[i]->kind == Kind::null) continue;
      plan(node.children[i], *type.branches[i],
           node.step == Step::choice ? column.child(member++) : column, inside);
    }
  }

  void decode(std::size_t row, std::string_view payload) override {
    if (layout_->bare_bytes) {
      put_bytes(*fields_[0].type, payload, *fields_[0].column, row);
      return;
    }
    in_ = WireReader(payload);
    empty_values_left_ = 1000 + layout_->field_count + (8 * payload.size());
    read_fields(fields_, row);
    if (in_.left() > 0) [[unlikely]] {
      now_at(nullptr);
      throw Malformed(fmt("it ends with {} left over", counted(std::ssize(in_.rest()), "byte")));
    }
  }

  void read_fields(const std::vector<Node>& fields, std::size_t index) {
    for (const Node& field : fields) read(field, index);
  }

  [[gnu::always_inline]] void read(const Node& node, std::size_t index) {
    now_at(&node.place);
    Column& column = *node.column;
    switch (node.step) {
      case Step::boolean:
        column.put(index, read_boolean(in_));
        break;
      case Step::int32:
        column.put(index, read_int(in_));
        break;
      case Step::int64:
        column.put(index, read_long(in_));
        break;
      case Step::float32:
        column.put(index, in_.fixed<float>());
        break;
      case Step::float64:
        column.put(index, in_.fixed<double>());
        break;
      case Step::bytes:
        column.put_padded(index, read_bytes(in_));
        break;
      case Step::string:
        column.put_padded_text(index, read_bytes(in_));
        break;
      case Step::symbol: {
        const std::size_t symbol = read_index(in_, node.symbols->size(), "this enum's index");
        column.put_padded(index, (*node.symbols)[symbol].view());
        break;
      }
      case Step::record:
        column.put_struct(index);
        read_fields(node.children, index);
        break;
      case Step::array:
      case Step::map:
        read_items(node, index);
        break;
      case Step::nullable:
      case Step::choice:
        read_branch(node, index);
        break;
      case Step::json:
        read_json(node, index);
        break;
      case Step::rare:
        read_rare(node, index);
    }
  }

  void read_items(const Node& node, std::size_t index) {
    Column& column = *node.column;
    column.put_list(index);
    read_blocks(in_, [&] {
      const std::size_t item = column.add_item();
      if (node.step == Step::map) column.child(0).put_padded_text(item, read_bytes(in_));
      read(node.children[0], item);
      now_at(&node.place);
    });
  }

  void read_branch(const Node& node, std::size_t index) {
    const Node& branch = node.children[read_index(in_, node.children.size(), "this union's index")];
    if (branch.column == nullptr) return;
    if (node.step == Step::choice) node.column->put_struct(index);
    read(branch, index);
  }

  void read_json(const Node& node, std::size_t index) {
    const auto make = [&] {
      record::Expansion expansion = record::Expansion::shallow();
      auto made = std::make_unique<Scratch>(Column(*to_field("", *node.type, expansion), budget()));
      plan(made->node, *node.type, made->column, {});
      return made;
    };
    scratches_.with(node.type, make, [&](Scratch& scratch) {
      if (scratch.node.children.empty()) count_empty_value();
      scratch.node.place.parent = &node.place;
      scratch.column.truncate(0);
      read(scratch.node, 0);
      if (scratch.column.is_null(0)) return;
      const auto null_fields = node.type->kind == Kind::choice ? Column::NullFields::left_out
                                                               : Column::NullFields::shown;
      node.column->put_written(
          index, [&](Bytes& out) { scratch.column.append_json(0, out, null_fields); });
    });
  }

  void read_rare(const Node& node, std::size_t index) {
    const Type& type = *node.type;
    if (type.logical == Logical::time) {
      put_time(type, read_long(in_), *node.column, index);
    } else if (type.kind == Kind::bytes) {
      put_bytes(type, read_bytes(in_), *node.column, index);
    } else {
      if (type.size == 0) count_empty_value();
      if (type.kind == Kind::fixed) put_bytes(type, in_.take(type.size), *node.column, index);
    }
  }

  /// Nulls and empty records take no bytes, so the end of the payload would never stop a count.
  void count_empty_value() {
    if (empty_values_left_ == 0) {
      throw Malformed("it has more values that take no bytes than a message of its size may");
    }
    --empty_values_left_;
  }

  const Layout* layout_;
  std::vector<Node> fields_;
  std::unordered_map<const Type*, std::vector<PaddedText>> symbols_;
  record::Scratches<Scratch> scratches_;
  WireReader in_{{}};
  std::size_t empty_values_left_ = 0;
};

}  // namespace

std::unique_ptr<RecordDecoder> make_decoder(const Layout& layout, const std::vector<bool>& wanted,
                                            const Budget& budget) {
  return std::make_unique<Decoder>(layout, wanted, budget);
}

}  // namespace streammill::avro

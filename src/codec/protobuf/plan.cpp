#include "codec/protobuf/plan.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <numeric>

#include "base/text.h"

namespace streammill::protobuf {
namespace {

namespace pb = google::protobuf;

struct KnownType {
  std::string_view name;
  Meaning meaning;
  /// A user's own file may give the name to something else. See shape_of.
  std::string_view shape;
};

constexpr auto known_types = std::to_array<KnownType>({
    {"google.protobuf.DoubleValue", Meaning::wrapper, "double"},
    {"google.protobuf.FloatValue", Meaning::wrapper, "float"},
    {"google.protobuf.Int64Value", Meaning::wrapper, "int64"},
    {"google.protobuf.UInt64Value", Meaning::wrapper, "uint64"},
    {"google.protobuf.Int32Value", Meaning::wrapper, "int32"},
    {"google.protobuf.UInt32Value", Meaning::wrapper, "uint32"},
    {"google.protobuf.BoolValue", Meaning::wrapper, "bool"},
    {"google.protobuf.StringValue", Meaning::wrapper, "string"},
    {"google.protobuf.BytesValue", Meaning::wrapper, "bytes"},
    {"google.protobuf.FieldMask", Meaning::wrapper, "string*"},
    {"google.protobuf.Timestamp", Meaning::timestamp, "int64 int32"},
    {"google.protobuf.Duration", Meaning::duration, "int64 int32"},
    {"google.protobuf.Struct", Meaning::json_object, "map*"},
    {"google.protobuf.ListValue", Meaning::json_list, "message*"},
    {"google.protobuf.Value", Meaning::json_value, "enum? double? string? bool? message? message?"},
    {"google.type.Date", Meaning::date, "int32 int32 int32"},
    {"google.type.TimeOfDay", Meaning::time, "int32 int32 int32 int32"},
    {"confluent.type.Decimal", Meaning::decimal, "bytes uint32 int32"},
});

/// The types of the fields numbered from 1: `*` if repeated, `?` with presence.
std::string shape_of(const pb::Descriptor& message) {
  std::vector<std::string> parts;
  for (int i = 0; i < message.field_count(); ++i) {
    const pb::FieldDescriptor& field = *message.field(i);
    if (field.number() != i + 1) return "";
    parts.push_back(fmt("{}{}{}", field.is_map() ? "map" : field.type_name(),
                        field.is_repeated() ? "*" : "", field.has_presence() ? "?" : ""));
  }
  return join(parts, " ");
}

Meaning meaning_of(const pb::Descriptor& message) {
  if (message.map_key() != nullptr && message.field_count() == 2) return Meaning::entry;
  const auto* known = std::ranges::find(known_types, message.full_name(), &KnownType::name);
  const bool is_known = known != known_types.end() && known->shape == shape_of(message);
  return is_known ? known->meaning : Meaning::record;
}

Wire wire_of(Type type) {
  switch (type) {
    case Type::float64:
    case Type::fixed64:
    case Type::sfixed64:
      return Wire::fixed64;
    case Type::float32:
    case Type::fixed32:
    case Type::sfixed32:
      return Wire::fixed32;
    case Type::string:
    case Type::bytes:
    case Type::message:
      return Wire::sized;
    case Type::group:
      return Wire::start_group;
    default:
      return Wire::varint;
  }
}

std::uint64_t default_bits(const pb::FieldDescriptor& field) {
  const auto bits = [](std::int64_t number) { return static_cast<std::uint64_t>(number); };
  switch (field.cpp_type()) {
    case pb::FieldDescriptor::CPPTYPE_INT32:
      return bits(field.default_value_int32());
    case pb::FieldDescriptor::CPPTYPE_INT64:
      return bits(field.default_value_int64());
    case pb::FieldDescriptor::CPPTYPE_UINT32:
      return field.default_value_uint32();
    case pb::FieldDescriptor::CPPTYPE_UINT64:
      return field.default_value_uint64();
    case pb::FieldDescriptor::CPPTYPE_DOUBLE:
      return std::bit_cast<std::uint64_t>(field.default_value_double());
    case pb::FieldDescriptor::CPPTYPE_FLOAT:
      return std::bit_cast<std::uint32_t>(field.default_value_float());
    case pb::FieldDescriptor::CPPTYPE_BOOL:
      return field.default_value_bool() ? 1 : 0;
    case pb::FieldDescriptor::CPPTYPE_ENUM:
      return bits(field.default_value_enum()->number());
    default:
      return 0;
  }
}

record::PaddedText default_of(const pb::FieldDescriptor& field, const FieldPlan& plan) {
  Bytes out = Bytes::unlimited();
  const std::uint64_t bits = default_bits(field);
  if (field.cpp_type() == pb::FieldDescriptor::CPPTYPE_STRING) {
    append_sized(field.default_value_string(), out);
  } else if (plan.wire == Wire::fixed64) {
    out.push(bits);
  } else if (plan.wire == Wire::fixed32) {
    out.push(static_cast<std::uint32_t>(bits));
  } else if (plan.type == Type::sint32 || plan.type == Type::sint64) {
    append_varint(to_zigzag(static_cast<std::int64_t>(bits)), out);
  } else {
    append_varint(bits, out);
  }
  return record::PaddedText(out.view());
}

std::vector<std::string_view> sized_fields(std::string_view message, std::uint32_t number) {
  std::vector<std::string_view> found;
  for (WireReader in(message); in.left() > 0;) {
    const Tag tag = read_tag(in);
    const std::string_view contents = read_contents(in, tag);
    if (tag.number == number && tag.wire == Wire::sized) found.push_back(contents);
  }
  return found;
}

/// The whole numbers among the `params` of the field's `confluent.field_meta` option.
std::map<std::string, int> confluent_params(const pb::FieldDescriptor& field) {
  constexpr std::uint32_t field_meta = 1088;
  std::map<std::string, int> params;
  const std::string options = field.options().SerializePartialAsString();
  try {
    for (const std::string_view meta : sized_fields(options, field_meta)) {
      for (const std::string_view entry : sized_fields(meta, 2)) {
        const auto keys = sized_fields(entry, 1);
        const auto values = sized_fields(entry, 2);
        if (keys.empty() || values.empty()) continue;
        std::from_chars(values[0].begin(), values[0].end(), params[std::string(keys[0])]);
      }
    }
  } catch (const Malformed&) {
    return {};  // Someone else's option has that number.
  }
  return params;
}

void read_decimal_options(const pb::FieldDescriptor& field, FieldPlan& plan) {
  auto params = confluent_params(field);
  if (!params.contains("scale") || params["scale"] < 0) return;
  if (params["scale"] > params["precision"]) return;
  plan.precision = params["precision"];
  plan.scale = params["scale"];
}

class Planner {
 public:
  explicit Planner(Plans& plans) : plans_(&plans) {}

  /// Without recursion, as a chain of messages may be any length.
  void plan_from(const pb::Descriptor& root) {
    message(root);
    while (!left_.empty()) {
      const pb::Descriptor& next = *left_.back();
      left_.pop_back();
      MessagePlan& plan = *messages_.at(&next);
      plan.oneofs = static_cast<std::size_t>(next.real_oneof_decl_count());
      for (int i = 0; i < next.field_count(); ++i) {
        plan.fields.push_back(field(*next.field(i), plan.meaning == Meaning::entry));
      }
      plan.index();
    }
  }

 private:
  const MessagePlan& message(const pb::Descriptor& type) {
    MessagePlan*& plan = messages_[&type];
    if (plan == nullptr) {
      plan = &plans_->messages.emplace_back(MessagePlan{.meaning = meaning_of(type)});
      left_.push_back(&type);
    }
    return *plan;
  }

  const EnumPlan& enumeration(const pb::EnumDescriptor& type) {
    EnumPlan*& plan = enums_[&type];
    if (plan != nullptr) return *plan;
    plan = &plans_->enums.emplace_back(EnumPlan{.name = std::string(type.full_name())});
    std::vector<std::string> names;
    for (int i = 0; i < type.value_count(); ++i) {
      names.emplace_back(type.value(i)->name());
      plan->numbers.push_back(type.value(i)->number());
      plan->by_number.try_emplace(type.value(i)->number(), names.back());
    }
    plan->names = record::Names(names);
    return *plan;
  }

  FieldPlan field(const pb::FieldDescriptor& given, bool in_entry) {
    FieldPlan plan{.name = std::string(given.name()),
                   .number = static_cast<std::uint32_t>(given.number()),
                   .type = static_cast<Type>(given.type() - 1),
                   .repeated = given.is_repeated(),
                   .packed = given.is_packed(),
                   .required = given.is_required(),
                   .has_presence = given.has_presence()};
    plan.wire = wire_of(plan.type);
    if (const auto* oneof = given.real_containing_oneof()) plan.oneof = oneof->index();
    if (given.enum_type() != nullptr) plan.enumeration = &enumeration(*given.enum_type());
    if (given.message_type() != nullptr) {
      plan.message = &message(*given.message_type());
      if (plan.message->meaning == Meaning::decimal) read_decimal_options(given, plan);
    }
    const bool has_default = given.has_default_value() && !plan.oneof && !plan.required;
    if (!plan.repeated && (in_entry || !plan.has_presence || has_default)) {
      plan.absent_value = default_of(given, plan);
    }
    return plan;
  }

  Plans* plans_;
  std::unordered_map<const pb::Descriptor*, MessagePlan*> messages_;
  std::unordered_map<const pb::EnumDescriptor*, EnumPlan*> enums_;
  std::vector<const pb::Descriptor*> left_;
};

}  // namespace

void MessagePlan::index() {
  std::vector<std::string> all;
  all.reserve(fields.size());
  for (const FieldPlan& field : fields) all.push_back(field.name);
  names = record::Names(all);
  in_order.resize(fields.size());
  std::iota(in_order.begin(), in_order.end(), 0);
  std::ranges::sort(in_order, {}, [this](std::size_t i) { return fields[i].number; });
}

Plans::Plans(const pb::Descriptor& root) { Planner(*this).plan_from(root); }

}  // namespace streammill::protobuf

#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "codec/protobuf/wire.h"
#include "codec/record/column.h"
#include "codec/record/encoder.h"

namespace google::protobuf {
class Descriptor;
}

/// What decoding and encoding need of libprotobuf's descriptors, as plain tables.
namespace streammill::protobuf {

/// In the order of FieldDescriptorProto's types.
enum class Type : std::uint8_t {
  float64,
  float32,
  int64,
  uint64,
  int32,
  fixed64,
  fixed32,
  boolean,
  string,
  group,
  message,
  bytes,
  uint32,
  enumeration,
  sfixed32,
  sfixed64,
  sint32,
  sint64,
};

/// What a message stands for.
enum class Meaning : std::uint8_t {
  record,
  entry,    // of a map
  wrapper,  // of its one field
  timestamp,
  duration,
  date,
  time,
  decimal,
  json_object,
  json_list,
  json_value,
};

struct EnumPlan {
  std::string name;
  record::Names names;
  std::vector<std::int32_t> numbers;  // one for each name
  /// A number's first name.
  std::unordered_map<std::int32_t, record::PaddedText> by_number;
};

struct MessagePlan;

struct FieldPlan {
  std::string name;
  std::uint32_t number = 0;
  Type type = Type::int32;
  Wire wire = Wire::varint;
  bool repeated = false;
  bool packed = false;
  bool required = false;
  bool has_presence = false;
  std::optional<std::size_t> oneof;
  /// What a message without the field holds, as it would follow the tag.
  std::optional<record::PaddedText> absent_value;
  const MessagePlan* message = nullptr;
  const EnumPlan* enumeration = nullptr;
  /// Of a decimal, if the field's options say. Otherwise 0.
  int precision = 0;
  int scale = 0;

  [[nodiscard]] bool is_map() const;
};

struct MessagePlan {
  Meaning meaning = Meaning::record;
  std::vector<FieldPlan> fields;
  record::Names names;
  /// The indexes of the fields by rising number.
  std::vector<std::size_t> in_order;
  std::size_t oneofs = 0;

  /// Derives `names` and `in_order` from the fields.
  void index();
};

inline bool FieldPlan::is_map() const {
  return repeated && message != nullptr && message->meaning == Meaning::entry;
}

/// The plans of one message and of all that it can hold.
struct Plans {
  explicit Plans(const google::protobuf::Descriptor& root);

  std::deque<MessagePlan> messages;  // the root first
  std::deque<EnumPlan> enums;
};

}  // namespace streammill::protobuf

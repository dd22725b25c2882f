#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace streammill::avro {

/// Levels of JSON in a schema's text.
constexpr int max_schema_depth = 400;

enum class Kind : std::uint8_t {
  null,
  boolean,
  int32,
  int64,
  float32,
  float64,
  bytes,
  string,
  record,
  enumeration,
  array,
  map,
  fixed,
  choice,  // a union
};

/// As schemas spell it, such as "long".
std::string_view name_of(Kind kind);

/// `none` also stands for one that is unknown or invalid, as the specification asks.
enum class Logical : std::uint8_t {
  none,
  decimal,
  big_decimal,
  uuid,
  date,
  time,
  timestamp,
  local_timestamp,
  duration,
};

/// The JSON text of each attribute but those that give the structure, such as `field-id`.
using Attributes = std::map<std::string, std::string, std::less<>>;

struct Type;

struct Field {
  std::string name;
  const Type* type = nullptr;
  /// The default's binary form. Registries hold defaults that do not fit; those count as none.
  std::optional<std::string> default_value;
  Attributes attributes;
};

struct Type {
  Kind kind = Kind::null;
  Logical logical = Logical::none;
  /// The full name of a record, an enum or a fixed.
  std::string name;
  std::vector<Field> fields;
  std::vector<std::string> symbols;
  /// An array's items, or a map's values.
  const Type* items = nullptr;
  std::vector<const Type*> branches;
  std::size_t size = 0;  // of a fixed
  int precision = 0;     // of a decimal
  int scale = 0;         // a decimal's places, or a time's: 3, 6 or 9
  Attributes attributes;
};

/// Owns a graph of types, which has cycles if the schema is recursive. Cheap to copy.
class Schema {
 public:
  /// `references` define names that `text` uses, in any order. Throws invalid_schema.
  explicit Schema(std::string_view text, std::span<const std::string> references = {});

  [[nodiscard]] const Type& root() const { return *root_; }

 private:
  std::shared_ptr<std::deque<Type>> types_;
  const Type* root_ = nullptr;
};

}  // namespace streammill::avro

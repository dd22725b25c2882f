#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstddef>
#include <optional>
#include <string>
#include <unordered_map>

#include "avro/schema.h"
#include "base/memory.h"

namespace streammill::avro {

/// Turns the defaults of one schema from JSON into their binary form.
class Defaults {
 public:
  void declare(const Field& field, const nlohmann::json& value) { declared_[&field] = &value; }

  /// Nothing if the field has no default, or one that does not fit. Throws invalid_schema once
  /// the schema's defaults, which may refer to each other, have grown beyond reason.
  std::optional<std::string> encode(const Field& field);

 private:
  bool append(const Type& type, const nlohmann::json& value, int depth);
  bool append_record(const Type& type, const nlohmann::json& value, int depth);
  bool append_items(const Type& type, const nlohmann::json& value, int depth);
  bool append_choice(const Type& type, const nlohmann::json& value, int depth);
  void spend(std::size_t work);

  std::unordered_map<const Field*, const nlohmann::json*> declared_;
  Bytes out_ = Bytes::unlimited();
  std::size_t work_ = 0;
};

}  // namespace streammill::avro

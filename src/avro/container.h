#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "avro/schema.h"
#include "base/wire.h"

/// Avro's object container files.
namespace streammill::avro {

using FileMetadata = std::map<std::string, std::string, std::less<>>;

/// Reads blocks that are plain, deflate, snappy or zstandard. Throws Malformed.
class ContainerReader {
 public:
  /// `file` must outlive it.
  explicit ContainerReader(std::string_view file);

  [[nodiscard]] const FileMetadata& metadata() const { return metadata_; }
  [[nodiscard]] const Type& type() const { return schema_.root(); }

  /// Has `read_one` take each object from the front of its block.
  void for_each(const std::function<void(WireReader&)>& read_one);

  /// Passes over a value, within for_each().
  void skip(const Type& type, WireReader& in) { skip(type, in, 0); }

 private:
  void skip(const Type& type, WireReader& in, int depth);
  void take_step();

  WireReader in_;
  FileMetadata metadata_;
  Schema schema_;
  std::string_view marker_;
  /// Bounds the work on values that take no bytes.
  std::uint64_t steps_left_ = 0;
};

/// A file of `count` objects, whose binary forms are `objects`.
std::string write_container(std::string_view schema, FileMetadata metadata, std::size_t count,
                            std::string_view objects);

/// With _x20 for a space, and the like for all else that a field's name may not have.
std::string safe_name(std::string_view name);

}  // namespace streammill::avro

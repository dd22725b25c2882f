#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string_view>

#include "base/memory.h"

// Arrow's own builders cannot change type, be read back, or count against a budget.

namespace streammill {

using ArrayData = std::shared_ptr<arrow::ArrayData>;
using DataType = std::shared_ptr<arrow::DataType>;

/// Bits that are clear until set, so that the usual value costs nothing. Set them in order.
class Flags {
 public:
  explicit Flags(const Budget& budget) : bits_(budget) {}

  void set(std::size_t from, std::size_t to);
  void set(std::size_t index) {
    if (index / 8 >= bits_.size()) bits_.fill((index / 8) + 1 - bits_.size(), 0);
    bits_.as<std::uint8_t>()[index / 8] |= static_cast<std::uint8_t>(1U << (index % 8));
    ++count_;
  }
  [[nodiscard]] bool operator[](std::size_t index) const {
    return index / 8 < bits_.size() &&
           ((bits_.as<std::uint8_t>()[index / 8] >> (index % 8)) & 1U) != 0;
  }
  [[nodiscard]] std::size_t count() const { return count_; }

  /// An Arrow bitmap of `length` bits.
  std::shared_ptr<arrow::Buffer> finish(std::size_t length, bool inverted = false);

 private:
  Bytes bits_;
  std::size_t count_ = 0;
};

/// Where each of a run of values ends, as Arrow's strings and lists have it.
class Offsets {
 public:
  explicit Offsets(const Budget& budget) : ends_(budget) {}

  void push(std::size_t end) {
    if (ends_.size() == 0) [[unlikely]]
      ends_.push(std::int32_t{0});
    ends_.push(static_cast<std::int32_t>(end));
  }
  /// Adds empty values until there are `length`.
  void pad_to(std::size_t length);

  [[nodiscard]] std::size_t length() const { return ends_.size() == 0 ? 0 : all().size() - 1; }
  [[nodiscard]] std::size_t begin_of(std::size_t index) const {
    return static_cast<std::size_t>(all()[index]);
  }
  [[nodiscard]] std::size_t end_of(std::size_t index) const { return begin_of(index + 1); }

  void shrink() { ends_.shrink(); }
  std::shared_ptr<arrow::Buffer> finish(std::size_t length);

 private:
  [[nodiscard]] std::span<std::int32_t> all() const { return ends_.as<std::int32_t>(); }

  Bytes ends_;
};

/// A run of strings.
struct Strings {
  explicit Strings(const Budget& budget) : offsets(budget), bytes(budget) {}

  void append(std::string_view text) {
    bytes.append(text);
    end_value();
  }
  /// For text in a message or a parser, both of which are padded.
  [[gnu::always_inline]] void append_padded(std::string_view text) {
    bytes.append_padded(text);
    end_value();
  }
  /// Ends a value that was written to `bytes` directly.
  void end_value() { offsets.push(bytes.size()); }

  [[nodiscard]] std::size_t length() const { return offsets.length(); }
  [[nodiscard]] std::string_view operator[](std::size_t index) const {
    return bytes.view().substr(offsets.begin_of(index),
                               offsets.end_of(index) - offsets.begin_of(index));
  }

  void shrink();
  ArrayData finish(const DataType& type, std::size_t length, Flags nulls);

  Offsets offsets;
  Bytes bytes;
};

/// Strings at chosen rows, and nulls between them. The strings must be parts of messages, or
/// else be given to set_own.
class SparseStrings {
 public:
  explicit SparseStrings(const Budget& budget) : strings_(budget), nulls_(budget) {}

  void set(std::size_t row, std::string_view text) {
    if (strings_.length() < row) [[unlikely]]
      pad_to(row);
    strings_.append_padded(text);
  }
  void set_own(std::size_t row, std::string_view text) {
    pad_to(row);
    strings_.append(text);
  }
  [[nodiscard]] bool empty() const { return strings_.length() == 0; }

  ArrayData finish(const DataType& type, std::size_t length);

 private:
  void pad_to(std::size_t length);

  Strings strings_;
  Flags nulls_;
};

/// `buffers` are those after the validity bitmap.
ArrayData make_array(const DataType& type, std::size_t length, Flags nulls,
                     arrow::BufferVector buffers, std::vector<ArrayData> children = {});

ArrayData make_map(const DataType& type, std::size_t length, Flags nulls, Offsets offsets,
                   ArrayData keys, ArrayData values);

/// Takes next to no memory, so that a field which few batches have costs the others nothing.
ArrayData null_array(const DataType& type, std::size_t length);

}  // namespace streammill

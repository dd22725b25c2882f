#pragma once

#include <arrow/type_fwd.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "base/memory.h"
#include "codec/builders.h"

/// What the codecs of Avro and Protobuf share.
namespace streammill::record {

/// Text that can be given to Column::put_padded.
class PaddedText {
 public:
  explicit PaddedText(std::string_view text = {}) : padded_(text) {
    padded_.append(Bytes::wide_load, '\0');
  }

  [[nodiscard]] std::string_view view() const {
    return {padded_.data(), padded_.size() - Bytes::wide_load};
  }

 private:
  std::string padded_;
};

/// Values of one Arrow type, which can be cut back to drop a half-decoded row. Each value is put
/// at an index: any before it that were never put are null, and any from it on are dropped.
class Column {
 public:
  Column(const arrow::Field& field, const Budget& budget);

  [[nodiscard]] std::size_t length() const { return length_; }
  [[nodiscard]] const arrow::DataType& type() const { return *type_; }
  [[nodiscard]] bool holds_json() const { return holds_json_; }
  /// A struct's fields, a list's items, or a map's keys and values.
  [[nodiscard]] Column& child(std::size_t index) { return children_[index]; }

  /// `Stored` is what Arrow stores, but a bool for a bit.
  template <class Stored>
  void put(std::size_t index, Stored value) {
    seek(index);
    values_.push(value);
    ++length_;
  }

  /// Bytes::wide_load bytes from the start of `bytes` must be readable.
  [[gnu::always_inline]] void put_padded(std::size_t index, std::string_view bytes) {
    seek(index);
    values_.append_padded(bytes);
    push_end(values_.size());
  }

  /// The same for what may not be UTF-8. Throws Malformed.
  [[gnu::always_inline]] void put_padded_text(std::size_t index, std::string_view text) {
    if (!is_short_ascii(text)) [[unlikely]]
      check_utf8(text);
    put_padded(index, text);
  }

  /// `write` appends a string to the bytes that it is given.
  template <class Write>
  void put_written(std::size_t index, const Write& write) {
    seek(index);
    write(values_);
    push_end(values_.size());
  }

  /// Into a decimal column, or as its digits into a string one. Throws Malformed unless it fits.
  void put_decimal(std::size_t index, std::string_view twos_complement, std::int64_t scale);

  /// Then put its fields at the same index.
  void put_struct(std::size_t index) {
    seek(index);
    ++length_;
  }

  /// An empty list or map.
  void put_list(std::size_t index) {
    seek(index);
    push_end(end_of(length_));
  }
  /// Adds an item to the last list, and gives the index at which to put it.
  std::size_t add_item() {
    std::int32_t& end = ends_.as<std::int32_t>()[length_];
    if (end == INT32_MAX) [[unlikely]]
      fail_too_large();
    return static_cast<std::size_t>(end++);
  }

  void put_null(std::size_t index) {
    seek(index);
    resize(index + 1);
  }

  /// Drops the values from `index` on, with whatever part of one has been put.
  void truncate(std::size_t index);

  [[nodiscard]] bool is_null(std::size_t index) const {
    return index >= length_ || (index < nulls_.size() && nulls_.view()[index] != 0);
  }
  template <class Stored>
  [[nodiscard]] Stored at(std::size_t index) const {
    return values_.as<Stored>()[index];
  }
  [[nodiscard]] std::string_view bytes_at(std::size_t index) const {
    return values_.view().substr(end_of(index), end_of(index + 1) - end_of(index));
  }

  enum class NullFields : std::uint8_t { shown, left_out };
  /// In the forms of JsonEncoder, except that NaN is "NaN", so that it can be written back.
  void append_json(std::size_t index, Bytes& out, NullFields null_fields = NullFields::shown) const;

  /// Of a map's entries with one key, only the last is kept.
  ArrayData finish(std::size_t length);

 private:
  enum class Storage : std::uint8_t { none, fixed, bytes, list, structure };

  [[gnu::always_inline]] static bool is_short_ascii(std::string_view padded) {
    constexpr std::size_t most = Bytes::wide_load;
    static constexpr auto masks = [] {
      std::array<std::uint8_t, 2 * most> bytes{};
      for (std::size_t i = 0; i < most; ++i) bytes.at(i) = 0x80;
      return bytes;
    }();
    if (padded.size() > most) return false;
    std::array<std::uint64_t, most / 8> text{};
    std::array<std::uint64_t, most / 8> mask{};
    std::memcpy(text.data(), std::to_address(padded.begin()), most);
    std::memcpy(mask.data(), &masks[most - padded.size()], most);
    return ((text[0] & mask[0]) | (text[1] & mask[1]) | (text[2] & mask[2]) |
            (text[3] & mask[3])) == 0;
  }
  static void check_utf8(std::string_view text);
  [[noreturn]] static void fail_too_large();

  void seek(std::size_t index) {
    if (length_ != index) resize(index);
  }
  void resize(std::size_t length);
  [[gnu::always_inline]] void push_end(std::size_t end) {
    if (end > INT32_MAX) [[unlikely]]
      fail_too_large();
    if (ends_.size() == 0) [[unlikely]]
      ends_.push(std::int32_t{0});
    ends_.push(static_cast<std::int32_t>(end));
    ++length_;
  }
  /// Where the first `count` strings or lists end.
  [[nodiscard]] std::size_t end_of(std::size_t count) const {
    return count == 0 ? 0 : static_cast<std::size_t>(ends_.as<std::int32_t>()[count]);
  }

  /// Appends the indexes of the entries of one map that no later one replaces.
  void find_last_entries(std::size_t index, std::vector<std::int32_t>& entries) const;
  std::vector<ArrayData> finish_entries();
  void append_nested_json(std::size_t index, Bytes& out, NullFields null_fields) const;

  std::size_t length_ = 0;
  Bytes values_;
  Bytes ends_;
  Bytes nulls_;  // a byte each, as far as the last null
  std::size_t width_ = 0;
  Storage storage_ = Storage::none;
  bool holds_json_;
  DataType type_;
  std::vector<Column> children_;
};

}  // namespace streammill::record

#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "codec/json/column.h"

namespace streammill::json {

/// A Column for each key of a run of objects.
class Fields {
 public:
  using KeyFilter = std::function<bool(std::string_view)>;

  /// The fields of a nested object.
  static std::unique_ptr<Fields> nested(const Budget& budget);
  /// The fields of whole rows, which are never written as JSON again. No filter keeps them all.
  static std::unique_ptr<Fields> top_level(const Budget& budget, KeyFilter wanted);

  Fields(const Budget& budget, std::size_t most, bool keeps_order, KeyFilter wanted);
  Fields(const Fields&) = delete;
  Fields& operator=(const Fields&) = delete;
  Fields(Fields&&) = delete;
  Fields& operator=(Fields&&) = delete;
  ~Fields();

  /// Sets a row past all earlier ones. Stores no value, and returns false, if the object would
  /// bring too many keys.
  bool set(std::size_t row, const simdjson::dom::element& object);

  void shrink();

  [[nodiscard]] Shape shape() const;
  /// Some of the keys that the filter left out.
  [[nodiscard]] std::vector<std::string> skipped_keys() const;
  void write_json(std::size_t row, Bytes& out) const;

  /// The values of one key, which a target shape names. Null if no object had it.
  ArrayData finish(std::string_view key, std::size_t length, const Shape& target,
                   const DataType& type);

 private:
  using Index = std::uint16_t;

  /// A key's length and first bytes, to be compared with one in a parser's padded buffer.
  struct KeyPattern {
    static constexpr std::size_t width = 16;

    explicit KeyPattern(std::string_view key);
    [[nodiscard]] bool matches(std::string_view padded_key) const;

    std::size_t size;
    std::array<std::uint64_t, 2> bytes{};
    std::array<std::uint64_t, 2> mask{};
  };

  struct Field {
    std::string key;
    KeyPattern pattern = KeyPattern(key);
    Index index = 0;
    bool skipped = false;
    /// The field that came next last time, which spares nearly every look-up.
    Field* next = nullptr;
    /// Where this key last came in the object in hand.
    std::size_t place = 0;
    std::size_t last_order = 0;
    Column column;
  };

  /// What a field costs before it holds anything, its share of shapes and indexes included.
  static constexpr std::size_t field_overhead = 2 * sizeof(Field);

  Field* find(std::string_view key);
  void choose_order();

  Budget budget_;
  std::size_t most_;
  bool keeps_order_;
  KeyFilter wanted_;
  std::vector<std::unique_ptr<Field>> fields_;
  std::unordered_map<std::string_view, Field*> by_key_;
  std::size_t kept_ = 0;
  Field* first_ = nullptr;
  /// Stands for every skipped key once too many are remembered.
  Field others_;
  /// The field and the value of each entry of the object in hand.
  std::vector<Field*> entries_;
  std::vector<simdjson::dom::element> values_;
  std::size_t entry_count_ = SIZE_MAX;

  /// Each distinct order of keys, as a count and then indexes, and where each row's begins.
  Bytes orders_;
  Bytes row_orders_;
  std::vector<Index> order_;
  std::uint32_t order_begin_ = 0;
  std::size_t orders_chosen_ = 0;
  std::array<std::uint32_t, 32> recent_orders_{};
};

}  // namespace streammill::json

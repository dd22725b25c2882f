#include "codec/json/fields.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "codec/json/forms.h"
#include "codec/json/parser.h"

namespace streammill::json {

std::unique_ptr<Fields> Fields::nested(const Budget& budget) {
  return std::make_unique<Fields>(budget, max_object_keys, true, nullptr);
}

std::unique_ptr<Fields> Fields::top_level(const Budget& budget, KeyFilter wanted) {
  return std::make_unique<Fields>(budget, max_columns, false, std::move(wanted));
}

Fields::Fields(const Budget& budget, std::size_t most, bool keeps_order, KeyFilter wanted)
    : budget_(budget),
      most_(most),
      keeps_order_(keeps_order),
      wanted_(std::move(wanted)),
      others_{.skipped = true, .column = Column(budget)},
      orders_(budget),
      row_orders_(budget) {}

Fields::~Fields() { budget_->release(fields_.size() * field_overhead); }

Fields::KeyPattern::KeyPattern(std::string_view key) : size(key.size()) {
  key.copy(reinterpret_cast<char*>(bytes.data()), width);
  std::memset(mask.data(), 0xFF, std::min(size, width));
}

bool Fields::KeyPattern::matches(std::string_view padded_key) const {
  std::array<std::uint64_t, 2> given{};
  std::memcpy(given.data(), std::to_address(padded_key.begin()), width);
  return (((given[0] & mask[0]) ^ bytes[0]) | ((given[1] & mask[1]) ^ bytes[1]) |
          (size ^ padded_key.size())) == 0;
}

bool Fields::set(std::size_t row, const Element& object) {
  const simdjson::dom::object entries = object.get_object().value_unsafe();
  // Keys first: a repeated key or one too many must be known before any value is stored.
  std::size_t count = 0;
  bool as_before = true;
  Field** predicted = &first_;
  for (auto entry = entries.begin(); entry != entries.end(); ++entry, ++count) {
    const std::string_view key = entry.key();
    Field* field = *predicted;
    if (field == nullptr || !field->pattern.matches(key) ||
        (key.size() > KeyPattern::width && field->key != key)) [[unlikely]] {
      field = find(key);
      if (field == nullptr) return false;
      if (field != &others_) *predicted = field;
    }
    field->place = count;
    if (count == entries_.size()) [[unlikely]] {
      entries_.push_back(nullptr);
      values_.emplace_back();
    }
    values_[count] = entry.value();
    as_before = std::exchange(entries_[count], field) == field && as_before;
    predicted = &field->next;
  }
  for (std::size_t place = 0; place < count; ++place) {
    Field& field = *entries_[place];
    if (field.skipped || field.place != place) continue;
    field.column.pad_to(row);
    field.column.append(values_[place]);
  }
  if (!keeps_order_) return true;
  if (std::exchange(entry_count_, count) != count || !as_before) choose_order();
  // Rows that all have the first order, as most do, need no entry.
  if (order_begin_ != 0) {
    row_orders_.fill((row * sizeof order_begin_) - row_orders_.size(), 0);
    row_orders_.push(order_begin_);
  }
  return true;
}

Fields::Field* Fields::find(std::string_view key) {
  constexpr std::size_t few = 16;
  if (fields_.size() <= few && key.size() <= KeyPattern::width) {
    // Quicker than hashing, for producers whose keys come in any order.
    for (const auto& field : fields_) {
      if (field->pattern.matches(key)) return field.get();
    }
  }
  if (const auto found = by_key_.find(key); found != by_key_.end()) return found->second;
  const bool skipped = wanted_ && !wanted_(key);
  if (skipped && fields_.size() - kept_ >= max_object_keys) return &others_;
  if (!skipped && kept_ == most_) return nullptr;
  if (!skipped) ++kept_;
  budget_->require(field_overhead);
  auto& field = fields_.emplace_back(
      std::make_unique<Field>(Field{.key = std::string(key),
                                    .index = static_cast<Index>(fields_.size()),
                                    .skipped = skipped,
                                    .column = Column(budget_)}));
  budget_->add(field_overhead);
  by_key_.emplace(field->key, field.get());
  return field.get();
}

void Fields::choose_order() {
  ++orders_chosen_;
  order_.assign(1, 0);
  std::size_t hash = 0;
  for (Field* field : std::span(entries_).first(entry_count_)) {
    if (std::exchange(field->last_order, orders_chosen_) == orders_chosen_) continue;
    order_.push_back(field->index);
    hash = (hash * 31) + field->index + 1;
  }
  order_.front() = static_cast<Index>(order_.size() - 1);
  std::uint32_t& begin = recent_orders_.at(hash % recent_orders_.size());
  const std::span<const Index> known = orders_.as<Index>().subspan(begin);
  if (known.size() < order_.size() || !std::ranges::equal(known.first(order_.size()), order_)) {
    begin = static_cast<std::uint32_t>(orders_.as<Index>().size());
    for (const Index index : order_) orders_.push(index);
  }
  order_begin_ = begin;
}

void Fields::shrink() {
  row_orders_.shrink();
  for (const auto& field : fields_) field->column.shrink();
}

Shape Fields::shape() const {
  Shape shape{.kind = Kind::object};
  for (const auto& field : fields_) {
    if (field->skipped) continue;
    shape.names.push_back(field->key);
    shape.children.push_back(field->column.shape());
  }
  return shape;
}

std::vector<std::string> Fields::skipped_keys() const {
  std::vector<std::string> keys;
  for (const auto& field : fields_) {
    if (field->skipped) keys.push_back(field->key);
  }
  return keys;
}

void Fields::write_json(std::size_t row, Bytes& out) const {
  const auto begins = row_orders_.as<std::uint32_t>();
  const auto order = orders_.as<Index>().subspan(row < begins.size() ? begins[row] : 0);
  out.push('{');
  for (std::size_t i = 1; i <= order.front(); ++i) {
    const Field& field = *fields_[order[i]];
    if (i > 1) out.push(',');
    forms::append_json_string(field.key, out);
    out.push(':');
    field.column.write_json(row, out);
  }
  out.push('}');
}

ArrayData Fields::finish(std::string_view key, std::size_t length, const Shape& target,
                         const DataType& type) {
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return null_array(type, length);
  Column& column = found->second->column;
  column.pad_to(length);
  return std::move(column).finish(target, type);
}

}  // namespace streammill::json

#include "codec/record/decoder.h"

#include <arrow/type.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "base/wire.h"
#include "codec/json/encoder.h"
#include "schema/arrow_types.h"

namespace streammill::record {
namespace {

std::string path_to(const Place* place) {
  std::vector<std::string> names;
  for (; place != nullptr; place = place->parent) {
    if (!place->name.empty()) names.emplace_back(place->name);
  }
  std::ranges::reverse(names);
  return join(names, ".");
}

}  // namespace

ColumnDecoder::ColumnDecoder(const arrow::FieldVector& fields, std::vector<bool> wanted,
                             const Budget& budget)
    : wanted_(std::move(wanted)),
      budget_(budget),
      columns_(arrow::Field("", arrow::struct_(fields)), budget) {}

std::optional<std::string> ColumnDecoder::set(std::size_t row, std::string_view payload) {
  try {
    place_ = nullptr;
    decode(row, payload);
    return std::nullopt;
  } catch (const Malformed& error) {
    columns_.truncate(row);
    const std::string path = path_to(place_);
    return fmt("{}{}", error.what(), path.empty() ? "" : fmt(", at field {}", in_quotes(path)));
  }
}

std::vector<ArrayData> ColumnDecoder::finish(std::size_t rows) {
  std::vector<ArrayData> arrays(wanted_.size());
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    if (wanted_[i]) arrays[i] = columns_.child(i).finish(rows);
  }
  return arrays;
}

void fail_too_deep() {
  throw Malformed(fmt("it is nested deeper than the limit of {} levels", max_value_depth));
}

Expansion::Expansion(std::string_view format) : format_(format) {}

Expansion Expansion::shallow() {
  Expansion expansion("");
  expansion.shallow_ = true;
  return expansion;
}

std::shared_ptr<arrow::Field> Expansion::field(const std::string& name, const DataType& type) {
  if (++fields_ > max_fields && !shallow_) {
    throw Error(ErrorCode::invalid_schema,
                fmt("the {} schema expands to more than the limit of {} fields, nested ones "
                    "included. Read the values with format 'bytes'.",
                    format_, with_commas(max_fields)));
  }
  return arrow::field(name, type);
}

std::shared_ptr<arrow::Field> Expansion::json_text(const std::string& name) {
  return json_text_field(name, field(name, arrow::utf8())->type());
}

bool Expansion::enter(const void* type, int levels) {
  if (shallow_ ? !open_.empty() : levels > levels_left_) return false;
  if (std::ranges::find(open_, type) != open_.end()) return false;
  open_.push_back(type);
  levels_left_ -= levels;
  return true;
}

std::shared_ptr<arrow::Field> Expansion::leave(const std::string& name, const DataType& type,
                                               int levels) {
  open_.pop_back();
  levels_left_ += levels;
  return type->num_fields() == 0 && !shallow_ ? json_text(name) : field(name, type);
}

}  // namespace streammill::record

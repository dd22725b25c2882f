#include "lake/fitting/builder.h"

#include <arrow/array/data.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <utility>

#include "base/text.h"
#include "base/utf8.h"
#include "lake/fitting/scalars.h"
#include "lake/schema.h"

namespace streammill::lake::fitting {
namespace {

using arrow::Type;
using Kind = record::Value::Kind;

constexpr std::size_t most_quoted_bytes = 80;

std::size_t width_of(const arrow::DataType& type) {
  if (type.id() == Type::BOOL) return 1;
  return arrow::is_fixed_width(type.id()) ? static_cast<std::size_t>(type.byte_width()) : 0;
}

/// As Polars holds a map.
bool is_list_of_entries(const Cell& cell) {
  if (cell.value.kind != Kind::list || cell.type == nullptr) return false;
  const arrow::DataType& entry = *cell.type->field(0)->type();
  return entry.id() == Type::STRUCT && entry.num_fields() == 2 && entry.field(0)->name() == "key" &&
         entry.field(1)->name() == "value";
}

bool is_hollow(const Cell& cell) {
  if (cell.value.kind != Kind::list && cell.value.kind != Kind::object) return cell.is_null();
  for (std::int64_t i = 0; i < cell.value.size; ++i) {
    if (!is_hollow(cell.item(i))) return false;
  }
  return true;
}

Flags flags_where(const Bytes& bytes, char wanted) {
  Flags flags(bytes.budget());
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (bytes.view()[i] == wanted) flags.set(i);
  }
  return flags;
}

}  // namespace

std::string Path::text() const {
  return parent == nullptr ? std::string(name) : fmt("{}.{}", parent->text(), name);
}

Misfit misfit_of(const Cell& cell, std::int64_t row, const Path& path, const arrow::Field* column) {
  Misfit misfit{.kind = column == nullptr ? Misfit::Kind::no_column : Misfit::Kind::wrong_type,
                .row = row,
                .path = path.text(),
                .json = cell.strict_json(),
                .is_hollow = column == nullptr && is_hollow(cell)};
  misfit.reason =
      fmt("{} is {}, but {}", in_quotes(misfit.path), shortened(misfit.json, most_quoted_bytes),
          column == nullptr ? "the table has no column for all of that"
                            : "its column is of type " + printable(type_name(*column)));
  return misfit;
}

ArrayData as_member(ArrayData values, const arrow::Field& field) {
  if (field.nullable() || values->GetNullCount() == 0) return values;
  values = values->Copy();
  values->buffers.front() = nullptr;
  values->null_count = 0;
  return values;
}

ColumnBuilder::ColumnBuilder(FieldPointer field, FitOptions options)
    : field_(std::move(field)),
      options_(options),
      members_(field_->type()->fields()),
      width_(width_of(*field_->type())),
      has_offsets_(width_ == 0 && field_->type()->id() != Type::STRUCT) {
  offsets_.push(std::int32_t{0});
  for (const FieldPointer& child : nested_fields(*field_->type())) {
    children_.emplace_back(child, options);
  }
  // JSON has only text for a map's keys.
  if (field_->type()->id() == Type::MAP) children_.front().options_.parses_text = true;
}

void ColumnBuilder::put(const Cell& cell, const Path& path, std::vector<Misfit>& misfits) {
  const auto row = static_cast<std::int64_t>(length());
  const std::size_t earlier = misfits.size();
  Findings found{.path = field_->type()->id() == Type::STRUCT ? &path : nullptr,
                 .misfits = &misfits};
  if (!add(cell, found)) {
    add_null();
    misfits.resize(earlier);
    misfits.push_back(misfit_of(cell, row, path, field_.get()));
  } else if (found.lacks_column) {
    misfits.push_back(misfit_of(cell, row, path, nullptr));
    misfits.back().is_hollow = found.is_hollow;
  }
}

bool ColumnBuilder::add(const Cell& cell, Findings& found) {
  if (cell.is_null()) {
    add_null();
    return true;
  }
  bool fits = false;
  switch (field_->type()->id()) {
    case Type::STRUCT:
      fits = cell.value.kind == Kind::object && add_members(cell, found);
      break;
    case Type::LIST:
      fits = cell.value.kind == Kind::list && add_items(cell, found);
      break;
    case Type::MAP:
      fits = add_entries(cell, found);
      break;
    default:
      fits = append_scalar(cell, *field_, options_, values_);
  }
  if (fits) {
    end_value(true);
  } else {
    truncate(length());
  }
  return fits;
}

bool ColumnBuilder::add_members(const Cell& cell, Findings& found) {
  for (std::int64_t i = 0; i < cell.value.size; ++i) {
    const Cell key = cell.key(i);
    if (key.value.kind != Kind::text || !add_member(key.value.text, cell.item(i), found)) {
      return false;
    }
  }
  for (ColumnBuilder& child : children_) {
    if (child.length() == length()) child.add_null();
    if (!child.field_->nullable() && child.valid_.view().back() == 0) return false;
  }
  return true;
}

bool ColumnBuilder::add_member(std::string_view name, const Cell& member, Findings& found) {
  if (member.is_null()) return true;
  const auto place = members_.find(name);
  // A repeated key finds its column taken.
  ColumnBuilder* child =
      place && children_[*place].length() == length() ? &children_[*place] : nullptr;
  if (found.path == nullptr) {
    if (child != nullptr) return child->add(member, found);
    found.lacks_column = true;
    found.is_hollow = found.is_hollow && is_hollow(member);
    return true;
  }
  const Path path{.parent = found.path, .name = name};
  if (child != nullptr) {
    child->put(member, path, *found.misfits);
  } else {
    found.misfits->push_back(misfit_of(member, static_cast<std::int64_t>(length()), path, nullptr));
  }
  return true;
}

bool ColumnBuilder::add_part(const Cell& part, Findings& found) {
  return (field_->nullable() || !part.is_null()) && add(part, found);
}

bool ColumnBuilder::add_items(const Cell& cell, Findings& found) {
  for (std::int64_t i = 0; i < cell.value.size; ++i) {
    if (!children_.front().add_part(cell.item(i), found)) return false;
  }
  return true;
}

bool ColumnBuilder::add_entries(const Cell& cell, Findings& found) {
  const bool is_listed = is_list_of_entries(cell);
  if (!is_listed && cell.value.kind != Kind::object) return false;
  const auto add_entry = [&](const Cell& key, const Cell& value) {
    return children_.front().add_part(key, found) && children_.back().add_part(value, found);
  };
  for (std::int64_t i = 0; i < cell.value.size; ++i) {
    const Cell item = cell.item(i);
    if (item.is_null() && cell.is_struct()) continue;
    const bool fits = is_listed ? !item.is_null() && add_entry(item.item(0), item.item(1))
                                : add_entry(cell.key(i), item);
    if (!fits) return false;
  }
  return true;
}

void ColumnBuilder::add_null() {
  values_.fill(width_, 0);
  if (field_->type()->id() == Type::STRUCT) {
    for (ColumnBuilder& child : children_) child.add_null();
  }
  end_value(false);
}

void ColumnBuilder::end_value(bool is_valid) {
  valid_.push(is_valid);
  if (!has_offsets_) return;
  const std::size_t end = children_.empty() ? values_.size() : children_.front().length();
  require_small(end, *field_);
  offsets_.push(static_cast<std::int32_t>(end));
}

void ColumnBuilder::truncate(std::size_t size) {
  valid_.truncate(size);
  std::size_t parts = size;
  if (has_offsets_) {
    offsets_.truncate((size + 1) * sizeof(std::int32_t));
    parts = static_cast<std::size_t>(offsets_.as<std::int32_t>().back());
  }
  if (!arrow::is_nested(field_->type()->id()))
    values_.truncate(has_offsets_ ? parts : size * width_);
  for (ColumnBuilder& child : children_) child.truncate(parts);
}

ArrayData ColumnBuilder::finish() {
  const DataType& type = field_->type();
  arrow::BufferVector buffers;
  if (has_offsets_) buffers.push_back(offsets_.to_arrow());
  if (type->id() == Type::BOOL) {
    buffers.push_back(flags_where(values_, 1).finish(length()));
  } else if (!arrow::is_nested(type->id())) {
    values_.shrink();
    buffers.push_back(values_.to_arrow());
  }
  std::vector<ArrayData> children;
  children.reserve(children_.size());
  for (ColumnBuilder& child : children_) {
    children.push_back(as_member(child.finish(), *child.field_));
  }
  if (type->id() == Type::MAP) {
    const std::int64_t count = children.front()->length;
    children = {arrow::ArrayData::Make(type->field(0)->type(), count, {nullptr}, children, 0)};
  }
  return make_array(type, length(), flags_where(valid_, 0), std::move(buffers),
                    std::move(children));
}

}  // namespace streammill::lake::fitting

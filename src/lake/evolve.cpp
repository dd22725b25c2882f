#include "lake/evolve.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <map>
#include <utility>

#include "codec/record/exact.h"
#include "lake/fitting/new_field.h"
#include "lake/fitting/plain.h"
#include "lake/fitting/scalars.h"

namespace streammill::lake {
namespace {

using namespace fitting;
using arrow::Type;
using ValueKind = record::Value::Kind;

template <class Visit>
void for_each_cell(const Column& column, const Visit& visit) {
  const CellReader cells(column);
  for (std::int64_t row = 0; row < column.values->length(); ++row) visit(cells.at(row));
}

/// What the numbers that meet a field need of it. A field widens only for a value that it could
/// not hold, since JSON's numbers are all of the widest types.
class Numbers {
 public:
  explicit Numbers(FieldPointer field) : field_(std::move(field)) {}

  [[nodiscard]] bool can_widen() const {
    return is_integer() || id() == Type::FLOAT || id() == Type::DECIMAL128;
  }

  void meet(const Column& column) {
    const arrow::DataType& type = *column.field->type();
    if (type.Equals(field_->type()) ||
        (id() == Type::INT64 && arrow::is_signed_integer(type.id()))) {
      unread_.push_back(column);
    } else {
      for_each_cell(column, [this](const Cell& cell) { meet(cell); });
    }
  }

  void meet(const Cell& cell) {
    if (!cell.is_number()) return;
    const bool is_exact = is_double(cell);
    all_are_doubles_ = all_are_doubles_ && is_exact;
    if (fits(cell, *field_)) return;
    if (const FieldPointer wider = wider_for(cell); wider && fits(cell, *wider)) {
      field_ = wider;
    } else if (is_exact && !is_plain_integer(cell)) {
      meets_fraction_ = true;
    }
  }

  [[nodiscard]] const FieldPointer& field() const { return field_; }

  bool needs_double() {
    if (!is_integer() || !meets_fraction_) return false;
    for (const Column& column : unread_) {
      for_each_cell(column, [this](const Cell& cell) {
        all_are_doubles_ = all_are_doubles_ && (cell.is_null() || is_double(cell));
      });
    }
    return all_are_doubles_;
  }

 private:
  [[nodiscard]] Type::type id() const { return field_->type()->id(); }
  [[nodiscard]] bool is_integer() const { return id() == Type::INT32 || id() == Type::INT64; }

  static bool is_plain_integer(const Cell& number) {
    const record::Value& value = number.value;
    return value.kind == ValueKind::integer ||
           (value.kind == ValueKind::decimal && value.scale <= 0 &&
            (!value.spelled || value.text.find_first_of(".eE") == std::string_view::npos));
  }

  bool fits(const Cell& cell, const arrow::Field& field) {
    scratch_.truncate(0);
    return append_scalar(cell, field, {}, scratch_);
  }

  bool is_double(const Cell& cell) {
    static const FieldPointer doubles = arrow::field("", arrow::float64());
    return fits(cell, *doubles);
  }

  /// Iceberg's own promotions.
  FieldPointer wider_for(const Cell& cell) {
    if (id() == Type::INT32) return field_->WithType(arrow::int64());
    if (id() == Type::FLOAT) return field_->WithType(arrow::float64());
    if (id() != Type::DECIMAL128) return nullptr;
    const int scale = static_cast<const arrow::DecimalType&>(*field_->type()).scale();
    const auto of = [&](int digits) { return field_->WithType(arrow::decimal128(digits, scale)); };
    if (!fits(cell, *of(max_integer_digits))) return nullptr;
    const auto* given = dynamic_cast<const arrow::DecimalType*>(cell.type);
    const int needed =
        static_cast<int>(record::as_decimal(cell.value, max_integer_digits, scale).digits.size());
    // Going straight to the data's own precision saves a new schema for each further digit.
    const int declared = given == nullptr ? 0 : given->precision() - given->scale() + scale;
    return of(std::clamp(declared, needed, static_cast<int>(max_integer_digits)));
  }

  FieldPointer field_;
  /// They fit as they are, so their values matter only if there is a fraction.
  std::vector<Column> unread_;
  bool meets_fraction_ = false;
  bool all_are_doubles_ = true;
  Bytes scratch_ = Bytes::unlimited();
};

struct Growing {
  Paths paths;
  FieldId last_id = 0;
  std::vector<FieldId> meet_fractions;
};

/// One of a table's fields, or its whole row, and what the data asks of it.
class Growth {
 public:
  explicit Growth(FieldPointer field)
      : field_(std::move(field)), members_(field_->type()->fields()), numbers_(field_) {
    for (const FieldPointer& child : nested_fields(*field_->type())) children_.emplace_back(child);
  }

  void meet(const Column& column) {
    is_met_ = true;
    const arrow::DataType& type = *column.field->type();
    if (id() == Type::STRUCT && type.id() == Type::STRUCT) {
      meet_members(column);
    } else if (type.id() == Type::NA) {
      return;
    } else if (numbers_.can_widen()) {
      numbers_.meet(column);
    } else if (id() == Type::LIST && is_list(type)) {
      children_.front().meet(items_of(column));
    } else if (id() == Type::MAP && arrow::is_nested(type.id())) {
      meet_entries(column);
    } else if (!children_.empty()) {
      for_each_cell(column, [this](const Cell& cell) { meet(cell); });
    }
  }

  /// The field, with each member that the data spells only in another letter case given over to
  /// that spelling.
  [[nodiscard]] FieldPointer adopting_spellings() const {
    std::map<std::string, std::string> spellings;
    for (const NewField& added : added_) spellings.emplace(folded(added.name), added.name);
    arrow::FieldVector fields;
    for (const Growth& child : children_) {
      FieldPointer field = child.adopting_spellings();
      if (!child.is_met_ && source_name(*field) == field->name()) {
        const auto spelling = spellings.extract(folded(field->name()));
        if (spelling) field = with_source_name(field, spelling.mapped());
      }
      fields.push_back(std::move(field));
    }
    return with_parts(field_, fields);
  }

  /// Gives the very same field if it needs no change. `prefix` leads to its children.
  FieldPointer grown(const std::string& prefix, Growing& growing) {
    if (numbers_.needs_double()) growing.meet_fractions.push_back(id_of(*field_));
    if (!arrow::is_nested(id())) return numbers_.field();
    arrow::FieldVector fields;
    for (Growth& child : children_) {
      fields.push_back(child.grown(prefix + child.field_->name() + ".", growing));
    }
    // An object that serves as a dictionary must not add columns for ever.
    const std::size_t most = prefix.empty() ? max_columns : max_object_keys;
    arrow::FieldVector added;
    for (const NewField& each : added_) {
      if (fields.size() + added.size() >= most) break;
      if (FieldPointer field = each.field()) added.push_back(std::move(field));
    }
    std::ranges::move(admit(std::move(added), prefix, growing.paths, growing.last_id),
                      std::back_inserter(fields));
    return with_parts(field_, fields);
  }

 private:
  [[nodiscard]] Type::type id() const { return field_->type()->id(); }

  NewField& added(std::string_view name) {
    const auto [place, is_new] = added_places_.try_emplace(std::string(name), added_.size());
    if (is_new) added_.push_back({.name = place->first});
    return added_[place->second];
  }

  void meet_members(const Column& structs) {
    for (int i = 0; i < structs.values->num_fields(); ++i) {
      Column member = member_of(structs, i);
      if (const auto place = members_.find(*member.field)) {
        children_[*place].meet(member);
      } else {
        NewField& field = added(member.field->name());
        field.columns.push_back(std::move(member));
      }
    }
  }

  /// Keys keep their type, as Iceberg demands.
  void meet_entries(const Column& column) {
    if (column.values->type_id() == Type::STRUCT) {
      for (int i = 0; i < column.values->num_fields(); ++i) {
        children_.back().meet(member_of(column, i));
      }
      return;
    }
    const Column entries = items_of(column);
    if (entries.values->type_id() == Type::STRUCT && entries.values->num_fields() == 2) {
      children_.back().meet(member_of(entries, 1));
    }
  }

  void meet(const Cell& cell) {
    is_met_ = true;
    if (numbers_.can_widen()) numbers_.meet(cell);
    if (children_.empty()) return;
    if (cell.value.kind != (id() == Type::LIST ? ValueKind::list : ValueKind::object)) return;
    for (std::int64_t i = 0; i < cell.value.size; ++i) {
      if (id() != Type::STRUCT) {
        children_.back().meet(cell.item(i));
      } else if (const auto place = members_.find(cell.key(i).value.text)) {
        children_[*place].meet(cell.item(i));
      } else if (cell.value.spelled) {
        // The keys of a map, on the other hand, are data, and get no columns.
        added(cell.key(i).value.text).meet(cell.item(i));
      }
    }
  }

  FieldPointer field_;
  Members members_;
  Numbers numbers_;
  std::vector<Growth> children_;
  std::vector<NewField> added_;
  std::map<std::string, std::size_t> added_places_;
  bool is_met_ = false;
};

Growth growth_of(const FieldPointer& row, RowBatches rows) {
  Growth growth(row);
  for (const auto& batch : rows) growth.meet(plain_rows(*batch));
  return growth;
}

FieldPointer row_of(const arrow::FieldVector& columns) {
  return arrow::field("", arrow::struct_(columns));
}

}  // namespace

Schema schema_for(RowBatches rows) {
  Growing growing;
  const FieldPointer row = growth_of(row_of({}), rows).grown("", growing);
  return {.columns = arrow::schema(row->type()->fields())};
}

Evolution evolve(const Metadata& table, RowBatches rows) {
  const Schema& current = table.schema();
  const FieldPointer before = row_of(current.columns->fields());
  FieldPointer row = before;
  Growth growth = growth_of(row, rows);
  // Catalogs such as Glue make every name lower case. While a table has never held a row, such a
  // column can go to the data's spelling for good, with no fear of mixing two fields in it.
  while (table.snapshots.empty()) {
    const FieldPointer adopted = growth.adopting_spellings();
    if (adopted == row) break;
    row = adopted;
    growth = growth_of(row, rows);
  }
  Growing growing{.paths = Paths(current, table.specs),
                  .last_id = std::max(table.last_column_id, current.highest_id())};
  row = growth.grown("", growing);
  Evolution evolution{.meet_fractions = std::move(growing.meet_fractions)};
  if (row != before) {
    evolution.schema = {.id = table.next_schema_id(),
                        .columns = arrow::schema(row->type()->fields()),
                        .identifier_ids = current.identifier_ids};
  }
  return evolution;
}

}  // namespace streammill::lake

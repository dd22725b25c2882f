#include "land/declared.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <string>

#include "base/error.h"
#include "base/text.h"
#include "codec/json/encoder.h"
#include "lake/fitting/members.h"

namespace streammill::land {
namespace {

using arrow::Type;

bool is_number(Type::type id) { return arrow::is_numeric(id) || arrow::is_decimal(id); }

/// Numbers are left to widening, and text may spell a time or a UUID.
bool can_hold(const arrow::Field& column, const arrow::Field& declared) {
  if (holds_json_text(column) || holds_json_text(declared)) return holds_json_text(column);
  const Type::type has = column.type()->id();
  const Type::type wanted = declared.type()->id();
  if (has == wanted || (is_number(has) && is_number(wanted))) return true;
  if (wanted == Type::STRING) return arrow::is_temporal(has) || lake::is_uuid(column);
  return wanted == Type::BINARY && has == Type::FIXED_SIZE_BINARY;
}

void check_members(const arrow::FieldVector& declared, const arrow::FieldVector& columns,
                   const std::string& prefix, const lake::TableName& name);

void check_field(const arrow::Field& declared, const arrow::Field& column, const std::string& path,
                 const lake::TableName& name) {
  if (!can_hold(column, declared)) {
    throw Error(ErrorCode::invalid_argument,
                fmt("{} has {} as {}, which cannot hold the dataset's {}. Change the field back, "
                    "convert the column with `streammill table retype`, or replace the table with "
                    "rebuild=True (--rebuild).",
                    in_quotes(name.text()), in_quotes(path), lake::type_name(column),
                    holds_json_text(declared) ? "JSON text" : lake::type_name(declared)));
  }
  const arrow::FieldVector& parts = lake::nested_fields(*column.type());
  if (column.type()->id() == Type::STRUCT) {
    check_members(declared.type()->fields(), parts, path + ".", name);
  } else if (!parts.empty()) {
    check_field(*lake::nested_fields(*declared.type()).back(), *parts.back(),
                path + "." + parts.back()->name(), name);
  }
}

void check_members(const arrow::FieldVector& declared, const arrow::FieldVector& columns,
                   const std::string& prefix, const lake::TableName& name) {
  const lake::fitting::Members members(columns);
  for (const auto& field : declared) {
    if (const auto place = members.find(field->name())) {
      check_field(*field, *columns[*place], prefix + field->name(), name);
    }
  }
}

}  // namespace

void check_declared(const arrow::Schema& declared, const lake::TableName& name,
                    const lake::Schema& table) {
  check_members(declared.fields(), table.columns->fields(), "", name);
}

}  // namespace streammill::land

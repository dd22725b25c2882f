#pragma once

#include <arrow/type_fwd.h>

#include "schema/names.h"
#include "schema/shape.h"

namespace streammill {

/// Fields at every depth together.
constexpr std::size_t max_fields = 100'000;

/// Readies a row's shape for Arrow once every message is in it: what is nested deeper than Arrow
/// can hand to other libraries becomes JSON text. Throws past max_fields.
/// For SQL, JSON text becomes plain text whose strings have no quotes, so that `status = 'paid'`
/// survives one odd message. So does a struct without fields, which SQL lacks.
void settle(Shape& row, bool for_sql);

/// The field for values of a settled shape.
std::shared_ptr<arrow::Field> to_field(std::string name, const Shape& shape, NameRules rules = {});

}  // namespace streammill

#pragma once

#include <arrow/type_fwd.h>

#include "lake/fit.h"
#include "lake/name.h"
#include "lake/schema.h"

/// A dataset's columns, whose types the user has declared.
namespace streammill::land {

/// A declared type says what a value means, so each usual spelling of it is taken.
constexpr lake::FitOptions declared_fit{
    .takes_epoch_numbers = true, .takes_base64 = true, .cuts_times = true};

/// Throws invalid_argument if the table has a field, at any depth, of a type that cannot hold what
/// is declared. Every value of it would otherwise be rescued.
void check_declared(const arrow::Schema& declared, const lake::TableName& name,
                    const lake::Schema& table);

}  // namespace streammill::land

#pragma once

#include <arrow/type_fwd.h>

#include <string>

#include "server/schema.h"

namespace streammill::server {

/// The object `rest`, with `columns` and `rows` added. Both are null without a table. A row is a
/// list, as SQL allows two columns of one name. A number that JavaScript would round is a string.
std::string result_text(const arrow::Table* table, const Json& rest);

/// A name and an SQL type.
Schema column_schema();
/// `columns`, `rows`, `truncated` and `warnings`.
Schema result_schema();
/// The text of one SELECT.
Schema sql_schema();

}  // namespace streammill::server

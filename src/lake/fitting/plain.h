#pragma once

#include <arrow/type_fwd.h>

#include <string_view>

#include "lake/fitting/columns.h"

/// Arrow's many layouts, brought down to the few that fitting has to know.
namespace streammill::lake::fitting {

/// Marks a string field whose values were UUIDs.
constexpr std::string_view uuid_text_marker = "streammill.uuid-text";

/// The rows as one struct, without extension types, runs, unions or dictionaries of nested values.
/// Durations, intervals and UUIDs are text, unions are JSON text, and all JSON text is valid.
/// Copies only what it changes.
Column plain_rows(const arrow::RecordBatch& rows);

}  // namespace streammill::lake::fitting

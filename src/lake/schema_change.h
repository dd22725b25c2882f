#pragma once

#include <map>
#include <string>

#include "lake/metadata.h"

namespace streammill::lake {

/// The current fields that the table is partitioned or sorted by, now or formerly, each with a
/// phrase that says which. Other engines cannot load a table whose schema has lost one.
std::map<FieldId, std::string> pinned_fields(const Metadata& table);

/// Throws invalid_argument if `schema` lacks a pinned field. `action` is a verb, as in "rewind".
void require_pinned_fields(const Metadata& table, const Schema& schema, std::string_view action);

/// `schema` under the id of an equal one that the table has, or else under a new id.
Schema with_schema_id(const Metadata& table, Schema schema);

}  // namespace streammill::lake

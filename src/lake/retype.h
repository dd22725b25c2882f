#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "base/bytes.h"
#include "lake/table.h"

namespace streammill::lake {

/// The largest table that a writer rewrites unasked.
constexpr auto max_widened_bytes = static_cast<std::int64_t>(1024 * mebibyte);

/// Gives the field at `path` the type that Iceberg spells `type`, in one commit. Unless that is a
/// promotion, it rewrites the table, in bounded memory. Throws invalid_argument, having changed
/// nothing, if a value would not stay exact or the field is a key or a partition's source.
void retype(Table& table, const std::string& path, const std::string& type, Call& call);

/// Makes doubles, in one commit, of those integer fields that retype() would take, unless the table
/// is over max_widened_bytes. Returns a sentence on why not, for each of the others.
std::map<FieldId, std::string> widen_to_double(Table& table, std::span<const FieldId> fields,
                                               Call& call);

}  // namespace streammill::lake

#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>

#include "base/call.h"
#include "codec/message_encoder.h"
#include "codec/typed/compiled_schema.h"

namespace streammill {

/// The types of a table's payload. JSON text has those that a read would find in it.
std::shared_ptr<arrow::Schema> payload_types(const arrow::Table& table,
                                             const EncodeOptions& options, Call& call);

/// A schema that holds such columns, in a record named after the topic. Throws invalid_argument.
SchemaSource derived_schema(const arrow::Schema& columns, Format format, const std::string& topic);

}  // namespace streammill

#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <span>

#include "base/memory.h"
#include "message/message.h"

/// Inference reads numbers among fractions as doubles, and drops an object's null members. Where a
/// column would have kept those, its values are taken from the messages again, as JSON text.
namespace streammill::lake {

[[nodiscard]] bool holds_decimals(const arrow::Field& column);
[[nodiscard]] bool needs_exact_json(const arrow::Field& column);

/// For each of `columns` that inference may have altered. Row i is message i.
std::shared_ptr<arrow::RecordBatch> with_restored_json(std::shared_ptr<arrow::RecordBatch> rows,
                                                       std::span<const Message> messages,
                                                       const arrow::FieldVector& columns,
                                                       const Budget& budget);

/// The same for a table's decimals, if a message has more digits than a double is sure to keep.
std::shared_ptr<arrow::RecordBatch> with_exact_decimals(std::shared_ptr<arrow::RecordBatch> rows,
                                                        std::span<const Message> messages,
                                                        const arrow::Schema& table,
                                                        const Budget& budget);

}  // namespace streammill::lake

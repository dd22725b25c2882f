#pragma once

#include <arrow/type_fwd.h>

namespace streammill::watch {

/// The payload's fields once they have met `rows`, or the very same ones if they need no change.
/// A field keeps its kind for good. New fields join by name at any depth, with the type of most of
/// their values, and numbers widen where no earlier value is harmed. Metadata columns are ignored.
arrow::FieldVector grown(const arrow::FieldVector& fields, const arrow::RecordBatch& rows);

}  // namespace streammill::watch

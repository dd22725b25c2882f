#pragma once

#include "base/memory.h"
#include "codec/protobuf/plan.h"
#include "codec/record/value.h"

// Both throw Misfit.

namespace streammill::protobuf {

/// What follows the tag of a field that is no message.
void append_scalar(const FieldPlan& field, const record::Value& value, Bytes& out);

/// The fields of a message that stands for a time or a decimal.
void append_quantity(const FieldPlan& field, const record::Value& value, Bytes& out);

}  // namespace streammill::protobuf

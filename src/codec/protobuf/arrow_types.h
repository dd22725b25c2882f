#pragma once

#include <arrow/type_fwd.h>

#include "codec/protobuf/plan.h"
#include "codec/record/decoder.h"

namespace streammill::protobuf {

/// The columns that the message's fields are decoded into, whatever the message stands for.
arrow::FieldVector to_fields(const MessagePlan& message, record::Expansion expansion);

}  // namespace streammill::protobuf

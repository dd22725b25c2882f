#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "codec/protobuf/plan.h"
#include "codec/record/value.h"
#include "codec/record_codec.h"

namespace streammill::protobuf {

/// `message` must outlive the encoder.
std::unique_ptr<RecordEncoder> make_encoder(const MessagePlan& message,
                                            const arrow::RecordBatch& columns);
std::unique_ptr<RecordEncoder> make_encoder(const MessagePlan& message,
                                            std::unique_ptr<record::Cells> rows);

}  // namespace streammill::protobuf

#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <vector>

#include "codec/protobuf/plan.h"
#include "codec/record_codec.h"

namespace streammill::protobuf {

/// `message` must outlive the decoder. `fields` are as to_fields gives them.
std::unique_ptr<RecordDecoder> make_decoder(const MessagePlan& message,
                                            const arrow::FieldVector& fields,
                                            const std::vector<bool>& wanted, const Budget& budget);

}  // namespace streammill::protobuf

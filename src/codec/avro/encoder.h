#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "avro/schema.h"
#include "codec/record/value.h"
#include "codec/record_codec.h"

namespace streammill::avro {

/// A schema that is no record takes one column, of any name. `root` must outlive the encoder.
std::unique_ptr<RecordEncoder> make_encoder(const Type& root, bool bare_bytes,
                                            const arrow::RecordBatch& columns);
std::unique_ptr<RecordEncoder> make_encoder(const Type& root, bool bare_bytes,
                                            std::unique_ptr<record::Cells> rows);

}  // namespace streammill::avro

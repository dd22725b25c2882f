#pragma once

#include "avro/schema.h"
#include "base/memory.h"
#include "codec/record/value.h"

namespace streammill::avro {

/// For a primitive or a fixed, with any logical type. Throws Misfit.
void append_scalar(const Type& type, const record::Value& value, Bytes& out);

}  // namespace streammill::avro

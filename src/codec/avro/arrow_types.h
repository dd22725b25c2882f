#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <vector>

#include "avro/schema.h"
#include "codec/record/decoder.h"

namespace streammill::avro {

/// A union's branches but null. With just one, the union is that type, nullable.
std::vector<const Type*> branches_with_values(const Type& choice);

/// For each of those, the field of the struct that a union of several becomes.
std::vector<std::string> branch_names(const Type& choice);

/// The column that values of `type` are decoded into.
std::shared_ptr<arrow::Field> to_field(const std::string& name, const Type& type,
                                       record::Expansion& expansion);

}  // namespace streammill::avro

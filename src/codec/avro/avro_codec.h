#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "codec/record_codec.h"

namespace streammill {

namespace avro {
struct Type;
}

struct AvroOptions {
  /// The schemas that define the names which this one uses, in any order.
  std::vector<std::string> references;
  /// Under a schema that is just `bytes`, Confluent's serializers write the value with no length.
  bool bare_bytes = false;
};

/// Throws invalid_schema, naming the place.
std::shared_ptr<const RecordCodec> avro_codec(std::string_view schema,
                                              const AvroOptions& options = {});

/// Null unless the codec is Avro's. It lasts as long as the codec.
const avro::Type* avro_type_of(const RecordCodec& codec);

/// The text of a record with a nullable field for each column. `record_name` may have a namespace,
/// and is made a valid name. Throws invalid_argument for a column that Avro cannot name or hold.
std::string avro_schema_for(const arrow::Schema& columns, std::string_view record_name);

}  // namespace streammill

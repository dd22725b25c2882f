#pragma once

#include <string>
#include <vector>

namespace streammill {

struct DecodeOptions;
struct Findings;

/// Sentences on the Avro and Protobuf values that no column could take just as they are.
std::vector<std::string> schema_caveats(const Findings& findings, const DecodeOptions& options);

}  // namespace streammill

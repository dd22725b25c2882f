#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace streammill::protobuf {

/// The text of a file that Confluent's registry lets a schema import without a reference, apart
/// from those in libprotobuf.
std::optional<std::string> built_in_text(std::string_view path);

}  // namespace streammill::protobuf

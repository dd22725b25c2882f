#pragma once

#include <string>

#include "codec/protobuf/proto_file.h"

namespace google::protobuf {
class DescriptorPool;
class FileDescriptor;
}  // namespace google::protobuf

namespace streammill::protobuf {

/// Builds the file, and all that it imports, into `pool`. Throws invalid_schema, and logs nothing.
const google::protobuf::FileDescriptor& compile(const ProtoSource& source,
                                                const ProtoImports& imports,
                                                const std::string& name,
                                                google::protobuf::DescriptorPool& pool);

}  // namespace streammill::protobuf

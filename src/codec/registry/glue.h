#pragma once

#include <functional>
#include <memory>
#include <string>

#include "codec/registry/schema_store.h"
#include "net/aws.h"

namespace streammill {

struct GlueOptions {
  std::string registry_name;
  /// For the values of every topic. Without one, a schema is named after its topic.
  std::string schema_name;
  /// Empty for AWS's own.
  std::string endpoint_url;
  std::function<AwsIdentity()> identity;
};

std::unique_ptr<SchemaStore> make_glue_store(GlueOptions options);

}  // namespace streammill

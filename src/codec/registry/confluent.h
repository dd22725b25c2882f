#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "codec/registry/schema_store.h"
#include "net/http.h"

namespace streammill {

/// How to reach a Confluent-compatible registry at this moment.
struct ConfluentAccess {
  std::string url;
  std::vector<std::pair<std::string, std::string>> headers;
  TlsOptions tls;
  /// Kept out of errors.
  std::vector<std::string> secrets;
};

/// `access` is asked for each request, so that a changed secret takes effect.
std::unique_ptr<SchemaStore> make_confluent_store(std::function<ConfluentAccess()> access);

}  // namespace streammill

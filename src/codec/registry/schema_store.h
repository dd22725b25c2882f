#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/call.h"
#include "codec/registry/framing.h"
#include "codec/typed/compiled_schema.h"

namespace streammill {

/// One kind of registry, asked afresh each time. Thread-safe, and usable after a fork. Throws
/// ErrorCode::registry if it cannot be reached or refuses.
class SchemaStore {
 public:
  SchemaStore() = default;
  SchemaStore(const SchemaStore&) = delete;
  SchemaStore& operator=(const SchemaStore&) = delete;
  SchemaStore(SchemaStore&&) = delete;
  SchemaStore& operator=(SchemaStore&&) = delete;
  virtual ~SchemaStore() = default;

  /// With all that it refers to. Throws invalid_schema if the registry has it but not whole.
  virtual std::optional<SchemaSource> fetch(const SchemaId& id, Call& call) = 0;

  /// The subjects that a topic's schemas may be under. A new one gets the first.
  [[nodiscard]] virtual std::vector<std::string> subjects_for(const std::string& topic,
                                                              Role role) const = 0;
  /// Nothing if there is no such subject.
  virtual std::optional<SchemaId> latest(const std::string& subject, Call& call) = 0;
  /// Nothing unless it is a version of that subject.
  virtual std::optional<SchemaId> find(const std::string& subject, const SchemaSource& schema,
                                       Call& call) = 0;
  /// Throws invalid_schema if the registry finds it invalid or incompatible.
  virtual SchemaId add(const std::string& subject, const SchemaSource& schema, Call& call) = 0;

  /// Makes one request, and says for people what answered.
  virtual std::string check(Call& call) = 0;
};

}  // namespace streammill

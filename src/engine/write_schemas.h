#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/call.h"
#include "codec/message_encoder.h"
#include "codec/typed/given_schema.h"

namespace streammill {

class Registry;
class SchemaStore;

/// What a user says about the schemas of one write.
struct SchemaChoices {
  /// Without one, values are plain JSON unless `schema` says otherwise, and a topic that has a
  /// registered schema is refused. `automatic` takes that schema, whatever its format.
  std::optional<Format> format;
  GivenSchema schema;
  GivenSchema key_schema;
  /// The values', where it is not named after the topic.
  std::optional<std::string> subject;
  bool may_register = false;
  bool use_registry = true;
};

/// Settles how a write's values and keys are encoded. It only reads from the registry until
/// register_new().
class WriteSchemas {
 public:
  /// `registry` may be null. `choices` must outlive it.
  WriteSchemas(const arrow::Table& table, std::string topic, const EncodeOptions& options,
               const SchemaChoices& choices, Registry* registry, Call& call);

  /// Those given, with the encodings filled in.
  [[nodiscard]] const EncodeOptions& encode_options() const { return options_; }

  /// Whether some prefix has only a stand-in for its id so far.
  [[nodiscard]] bool has_new() const { return !unregistered_.empty(); }
  /// Once every row is known to fit. No row may be encoded meanwhile.
  void register_new(Call& call);

  /// What the user must be told, or empty.
  [[nodiscard]] const std::string& warning() const { return warning_; }

 private:
  struct Subject {
    std::string name;
    std::optional<SchemaId> latest;
  };
  struct Unregistered {
    std::string subject;
    ChosenSchema schema;
    std::shared_ptr<Encoding> encoding;
  };

  std::shared_ptr<Encoding> for_values(const arrow::Table& table, Call& call);
  std::shared_ptr<Encoding> for_keys(Call& call);
  std::shared_ptr<Encoding> for_registered_values(const Subject& subject, Call& call);
  std::shared_ptr<Encoding> for_source(SchemaSource source, Role role, Call& call);
  [[nodiscard]] ChosenSchema latest_of(const Subject& subject, Role role, Call& call) const;
  [[nodiscard]] Subject subject_for(Role role, Call& call) const;

  std::string topic_;
  EncodeOptions options_;
  const SchemaChoices* choices_;
  Registry* registry_;
  std::vector<Unregistered> unregistered_;
  std::string warning_;
};

}  // namespace streammill

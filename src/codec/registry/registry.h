#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "base/process_local.h"
#include "codec/registry/schema_store.h"

namespace streammill {

/// What a registry says of an id.
struct RegisteredSchema {
  std::shared_ptr<const CompiledSchema> schema;
  /// Why there is none, for `_sm_error`.
  std::string problem;
};

/// The registry's answers for the ids of some messages.
using PageSchemas = std::map<SchemaId, RegisteredSchema>;

/// A client's registries, and what they have answered. Thread-safe, and usable after a fork.
class Registry {
 public:
  /// How many of a topic's ids may turn out unknown before the others are no longer asked about.
  /// One that several messages of a page share is more likely real, and has the larger allowance.
  static constexpr std::size_t most_unknown = 100;
  static constexpr std::size_t most_unknown_repeated = 500;
  /// An id that was unknown may have been registered by then.
  static constexpr std::chrono::minutes unknown_for{10};

  /// Either may be null.
  Registry(std::unique_ptr<SchemaStore> confluent, std::unique_ptr<SchemaStore> glue)
      : confluent_(std::move(confluent)), glue_(std::move(glue)) {}

  /// Null if there is no registry for ids of that kind.
  [[nodiscard]] SchemaStore* store_for(SchemaId::Kind kind) const {
    return (kind == SchemaId::Kind::glue ? glue_ : confluent_).get();
  }
  [[nodiscard]] SchemaStore& store_for_writing() const { return confluent_ ? *confluent_ : *glue_; }
  [[nodiscard]] bool writes_to_confluent() const { return confluent_ != nullptr; }

  /// `uses` counts the messages of `topic` that have each id. Leaves out the ids that are past
  /// the topic's allowance.
  PageSchemas look_up(const std::map<SchemaId, std::size_t>& uses, const std::string& topic,
                      Call& call);

  /// For an id that the registry itself gave. Throws invalid_schema if it cannot be used.
  std::shared_ptr<const CompiledSchema> schema(const SchemaId& id, Call& call);

  /// Garbage may have had an id before the registry gave it out.
  void forget_if_unknown(const SchemaId& id);

 private:
  struct Answers {
    std::mutex mutex;
    std::condition_variable arrived;
    PageSchemas by_id;
    std::set<SchemaId> being_fetched;
    std::map<std::string, std::size_t> unknown_by_topic;
    std::chrono::steady_clock::time_point unknown_since = std::chrono::steady_clock::now();
  };

  std::optional<RegisteredSchema> answer(const SchemaId& id, const std::string& topic,
                                         std::size_t allowance, Call& call);
  RegisteredSchema fetch(const SchemaId& id, Call& call) const;

  std::unique_ptr<SchemaStore> confluent_;
  std::unique_ptr<SchemaStore> glue_;
  ProcessLocal<Answers> answers_;
};

}  // namespace streammill

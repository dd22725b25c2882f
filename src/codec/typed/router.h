#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "codec/decode_options.h"
#include "codec/registry/registry.h"

namespace streammill {

/// Asks the registry about the ids in some messages. It waits here, on the caller's thread, so
/// that decoding never does. Throws ErrorCode::registry.
PageSchemas look_up_schemas(const std::string& topic, std::span<const Message> messages,
                            const DecodeOptions& options, Call& call);

/// Finds the schema of each value, or of each key, and has its payload decoded. Not thread-safe.
class Router {
 public:
  /// Decodes a payload, or returns why it will not and keeps nothing.
  using Decode = std::function<std::optional<std::string>(
      const std::shared_ptr<const PayloadSchema>& schema, std::string_view payload)>;

  struct Outcome {
    enum class Kind : std::uint8_t { decoded, failed, no_schema };

    Kind kind = Kind::decoded;
    std::string reason;
    /// It is framed, and there is no registry to ask.
    bool lacks_registry = false;
  };

  /// Whether messages can have a schema at all under these options.
  static bool is_needed(const DecodeOptions& options, Role role);

  /// `schemas` must outlive it.
  Router(const DecodeOptions& options, Role role, const PageSchemas& schemas, const Budget& budget);

  Outcome route(const Message& message, std::string_view bytes, const Decode& decode);

 private:
  std::optional<std::string> by_registry(const Frame& frame, const Decode& decode);
  Outcome by_given_schema(const std::optional<Frame>& frame, std::string_view bytes,
                          const Decode& decode);

  const DecodeOptions* options_;
  Role role_;
  Format format_;
  std::shared_ptr<const PayloadSchema> given_;
  const PageSchemas* schemas_;
  Unframer unframer_;

  /// The last frame's, which the next nearly always shares.
  PageSchemas::const_iterator registered_;
  std::vector<std::int64_t> indexes_;
  std::shared_ptr<const PayloadSchema> payload_schema_;
};

}  // namespace streammill

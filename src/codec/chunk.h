#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "codec/builders.h"
#include "codec/decode_options.h"
#include "codec/envelope.h"
#include "codec/json/fields.h"
#include "codec/registry/registry.h"
#include "codec/typed/part.h"
#include "message/message.h"
#include "schema/shape.h"

namespace streammill {

/// What decoding found in some messages: all that their table's schema depends on.
struct Findings {
  std::int64_t rows = 0;
  /// Of the messages that are plain JSON.
  Shape payload{.kind = Kind::object};
  /// Of the others, in the order first seen.
  std::vector<SchemaFindings> schemas;
  /// Some of the top-level keys that `columns` left out, for suggestions.
  std::vector<std::string> skipped_keys;

  // How many rows need each of the occasional columns.
  std::int64_t failures = 0;
  std::int64_t tombstones = 0;
  std::int64_t binary_keys = 0;
  std::int64_t binary_values = 0;
  std::int64_t binary_headers = 0;
  /// The reason and place of the first failure.
  std::string first_failure;

  /// Keys that a schema decoded, and those that it would not.
  std::int64_t typed_keys = 0;
  std::int64_t key_failures = 0;
  std::string first_key_failure;
  /// Framed for a registry that the profile lacks: values that failed for it, values that the
  /// given schema decoded all the same, and keys.
  std::int64_t framed_failures = 0;
  std::int64_t framed_by_given_schema = 0;
  std::int64_t framed_keys = 0;

  /// Adds the findings of the messages that come next.
  void include(const Findings& later);

  /// The warning for a field that was asked for and never seen.
  [[nodiscard]] std::string absent_field(std::string_view name) const;
};

/// Adds `later`'s to those of the same schema, or else at the end.
void include_schemas(std::vector<SchemaFindings>& schemas, std::span<const SchemaFindings> later);

/// Decoded rows whose types are not final until every other chunk is known. Row i is message i,
/// failures included. Owns its memory.
struct Chunk {
  /// Thread-safe. `options` must outlive the chunk. A message that will not decode is no error; a
  /// passed limit is. `schemas` are what look_up_schemas gave for these messages.
  static Chunk decode(std::string_view topic, std::span<const Message> messages,
                      const DecodeOptions& options, const PageSchemas& schemas,
                      const Budget& budget);

  [[nodiscard]] std::size_t rows() const { return static_cast<std::size_t>(findings.rows); }

  Findings findings;
  Envelope envelope;
  std::unique_ptr<json::Fields> payload;
  bool has_plain_rows = false;
  /// One for each of the findings' schemas.
  std::vector<Part> parts;
  /// Null where no row needs them.
  ArrayData values;
  ArrayData errors;
  ArrayData value_bytes;
  ArrayData tombstones;
  Budget budget;
};

}  // namespace streammill

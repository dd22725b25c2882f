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
#include "message/message.h"
#include "schema/shape.h"

namespace streammill {

/// What decoding found in some messages: all that their table's schema depends on.
struct Findings {
  std::int64_t rows = 0;
  Shape payload{.kind = Kind::object};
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

  /// Adds the findings of the messages that come next.
  void include(const Findings& later);

  /// The warning for a field that was asked for and never seen.
  [[nodiscard]] std::string absent_field(std::string_view name) const;
};

/// Decoded rows whose types are not final until every other chunk is known. Row i is message i,
/// failures included. Owns its memory.
struct Chunk {
  /// Thread-safe. `options` must outlive the chunk. A message that will not decode is no error; a
  /// passed limit is.
  static Chunk decode(std::string_view topic, std::span<const Message> messages,
                      const DecodeOptions& options, const Budget& budget);

  [[nodiscard]] std::size_t rows() const { return static_cast<std::size_t>(findings.rows); }

  Findings findings;
  Envelope envelope;
  std::unique_ptr<json::Fields> payload;
  /// Null where no row needs them.
  ArrayData values;
  ArrayData errors;
  ArrayData value_bytes;
  ArrayData tombstones;
};

}  // namespace streammill

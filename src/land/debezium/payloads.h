#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "codec/decode_options.h"
#include "codec/registry/registry.h"
#include "land/debezium/connect_type.h"
#include "message/message.h"

namespace streammill::land::debezium {

/// Why a change cannot be applied.
class Unusable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Reads what Connect's JSON converter writes, with or without {schema, payload} around it.
class Unwrapper {
 public:
  /// Nothing unless `text` is JSON. The type lasts as long as this does. Throws Unusable.
  std::optional<Datum> read(std::string_view text);

 private:
  std::optional<Datum> read_after_schema(std::string_view text);
  const ConnectType& compile(std::string text, const Value& schema);

  /// By the text before the payload, or else by the schema's.
  std::map<std::string, ConnectType, std::less<>> types_;
  /// The last message's, which the next nearly always shares.
  std::string_view prefix_;
  const ConnectType* type_ = nullptr;
};

/// The values, or the keys, of some messages, whichever converter wrote them. Not thread-safe.
class Payloads {
 public:
  /// `messages` must outlive it.
  Payloads(std::span<const Message> messages, Role role, const DecodeOptions& options,
           const PageSchemas& schemas, const Budget& budget);

  /// Throws Unusable if its schema would not decode it.
  void check(std::size_t row) const;

  /// Null if the message has none. A key that is not JSON is its text. Throws Unusable.
  Datum at(std::size_t row);

 private:
  struct AvroRows {
    std::shared_ptr<const PayloadSchema> schema;
    ConnectType type;
    std::unique_ptr<record::Cells> cells;
  };
  struct InAvro {
    const AvroRows* rows = nullptr;
    std::int64_t place = 0;
  };
  struct Unframed {
    std::string json;
  };
  struct Fault {
    std::string reason;
  };

  void route(const DecodeOptions& options, const PageSchemas& schemas, const Budget& budget);
  [[nodiscard]] std::optional<std::string_view> bytes_of(std::size_t row) const;

  std::span<const Message> messages_;
  Role role_;
  /// For each message. Nothing where it has no schema.
  std::vector<std::variant<std::monostate, InAvro, Unframed, Fault>> routed_;
  std::map<const PayloadSchema*, AvroRows> avro_;
  Unwrapper unwrapper_;
};

}  // namespace streammill::land::debezium

#pragma once

#include <arrow/type_fwd.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "lake/schema.h"

namespace streammill::land {

/// Stands for a key within one process. It is SipHash under a random secret, so no one can make
/// two keys collide, and among ten billion keys the chance that any do is below 1e-18.
struct KeyHash {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  /// False for a key with a null in it, which no change can name.
  explicit operator bool() const { return (high | low) != 0; }
  bool operator==(const KeyHash&) const = default;

  struct Hasher {
    std::size_t operator()(const KeyHash& hash) const noexcept { return hash.low; }
  };
};

/// The key columns of one schema.
class KeyColumns {
 public:
  /// Throws invalid_argument if one is missing or nested.
  KeyColumns(const lake::Schema& schema, std::span<const std::string> names);

  [[nodiscard]] const std::shared_ptr<arrow::Schema>& schema() const { return schema_; }
  /// Differs between schemas only if their hashes do, which Iceberg's promotions leave alone.
  [[nodiscard]] const std::string& signature() const { return signature_; }

  /// Just the key columns of `rows`.
  [[nodiscard]] std::shared_ptr<arrow::RecordBatch> of(const arrow::RecordBatch& rows) const;
  /// For each row.
  [[nodiscard]] std::vector<KeyHash> hashes(const arrow::RecordBatch& rows) const;

 private:
  std::shared_ptr<arrow::Schema> schema_;
  std::string signature_;
};

}  // namespace streammill::land

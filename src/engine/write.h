#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/call.h"
#include "base/error.h"
#include "broker/writer.h"
#include "codec/message_encoder.h"
#include "engine/write_schemas.h"
#include "read/progress.h"

namespace streammill {

/// Rows from `begin` up to but not including `end`, counted from 0.
struct RowRange {
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

/// In an error's message.
constexpr std::size_t most_ranges_listed = 8;

/// How messages to the user refer to rows.
struct RowNames {
  std::string noun = "row";
  /// The number that the user knows a row by.
  std::function<std::int64_t(std::int64_t)> number = std::identity();

  /// As in "rows 3, 10-19", cut short after `most` ranges.
  [[nodiscard]] std::string list(std::span<const RowRange> ranges, std::size_t most) const;
};

struct WriteOptions {
  std::string topic;
  EncodeOptions encode;
  SchemaChoices schemas;
  RowNames row_names;
  ProgressCallback on_progress;
};

struct WriteResult {
  std::int64_t messages = 0;
  Duration duration{};
  /// What the user must be told about these rows, or empty.
  std::string warning;
};

/// What users are told of a write, in Python and on the command line.
nlohmann::ordered_json to_document(const std::string& topic, const WriteResult& result);

/// What became of the rows of a write that stopped part way.
struct WriteAccount {
  std::int64_t written = 0;
  std::vector<RowRange> not_written;
  std::vector<RowRange> in_doubt;
};

/// Keeps the code of its cause if that is `cancelled`, and is otherwise `incomplete_write`.
class IncompleteWrite : public Error {
 public:
  IncompleteWrite(ErrorCode code, const std::string& message, WriteAccount account)
      : Error(code, message), account_(std::make_shared<WriteAccount>(std::move(account))) {}

  [[nodiscard]] const WriteAccount& account() const { return *account_; }

 private:
  std::shared_ptr<const WriteAccount> account_;
};

/// Checks every row, then sends them all and waits for the broker's answers. Any Error other than
/// IncompleteWrite means that nothing was written. What the call's heartbeat throws part way is
/// nested in an IncompleteWrite. `open_writer` runs once the rows' columns are found usable.
/// `registry` may be null.
WriteResult write(const arrow::Table& table, const WriteOptions& options, Registry* registry,
                  const std::function<std::unique_ptr<Writer>()>& open_writer, Call& call);

}  // namespace streammill

#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace streammill {

/// What kind of failure it was. Each maps to a Python exception class and an exit code.
enum class ErrorCode : std::uint8_t {
  invalid_argument,
  invalid_config,
  unreachable,
  tls,
  authentication,
  authorization,
  broker,
  topic_not_found,
  offset_out_of_range,
  group_in_use,
  invalid_query,
  invalid_schema,
  registry,
  timeout,
  incomplete_read,
  incomplete_write,
  table_not_found,
  unsupported_table,
  storage,
  commit_conflict,
  commit_unknown,
  pipeline_stopped,
  limit_exceeded,
  io,
  cancelled,
  internal,
};

/// The code's own spelling, such as "topic_not_found".
std::string_view name_of(ErrorCode code);

/// Every failed call throws this or a subclass. The message names the cause, then the remedy.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  [[nodiscard]] ErrorCode code() const { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace streammill

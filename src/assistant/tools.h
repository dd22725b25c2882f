#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/call.h"
#include "sql/sandbox.h"

namespace streammill::assistant {

/// Which of each topic's messages a query sees.
struct Scope {
  /// The newest of those between the times.
  std::int64_t messages = 0;
  std::optional<TimePoint> since;
  std::optional<TimePoint> until;
};

/// All that a coding assistant may ask. It names saved profiles only, learns none of their
/// addresses or secrets, and changes nothing. Each call reads its profile afresh, so opting out of
/// samples holds at once. Answers are JSON, except for code. Thread-safe.
class Tools {
 public:
  Tools();

  static std::string profiles(Call& call);
  static std::string topics(const std::string& profile, const std::string& containing, Call& call);
  static std::string columns(const std::string& profile, const std::string& topic, Call& call);
  static std::string sample(const std::string& profile, const std::string& topic,
                            std::int64_t limit, Call& call);
  std::string query(const std::string& profile, const std::string& sql, const Scope& scope,
                    Call& call);
  static std::string code(const std::string& profile, const std::optional<std::string>& topic,
                          const std::string& task, Call& call);

 private:
  sql::Sandbox sandbox_;
};

}  // namespace streammill::assistant

#pragma once

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "codec/decode_options.h"
#include "engine/client.h"
#include "watch/hub.h"

namespace streammill {

struct WatchOptions {
  std::string sql;
  /// Only its formats and schemas count.
  DecodeOptions decode;
  std::int64_t row_budget = watch::TopicSettings().row_budget;
  std::size_t byte_budget = watch::TopicSettings().byte_budget;
  sql::SandboxLimits limits;
};

/// One query, watched without a server: it may name any topic, and there are no slots.
/// Not thread-safe. It may outlive the client.
class LocalWatch {
 public:
  /// Returns once the topics are positioned and the query has run.
  LocalWatch(Client& client, const WatchOptions& options, Call& call);

  /// The answer that is at most a tick old. After a long silence it resumes or starts again.
  std::shared_ptr<const watch::Answer> current(Call& call);
  /// Waits until there is an answer that has not been given.
  std::shared_ptr<const watch::Answer> next(Call& call);
  /// How long next() would wait.
  [[nodiscard]] Duration until_next() const;

 private:
  watch::Hub hub_;
  watch::Request request_;
  std::shared_ptr<const watch::Answer> last_;
  bool given_ = false;
  std::chrono::steady_clock::time_point asked_;
};

/// All but the rows: `at`, watch::facts_of() and `truncated`, with every warning among `notices`.
nlohmann::ordered_json facts_of(const watch::Answer& answer);

/// Those facts for people: one line, and then each notice.
std::vector<std::string> lines_about(const watch::Answer& answer);

}  // namespace streammill

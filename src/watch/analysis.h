#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

#include "base/call.h"
#include "watch/settings.h"

namespace streammill {
class Broker;
class Registry;
}  // namespace streammill

namespace streammill::watch {

/// What a profile opens to.
struct Cluster {
  std::shared_ptr<Broker> broker;
  /// Null if it has none.
  std::shared_ptr<Registry> registry;
  /// Its viewers may not know its addresses or sign-in, so errors give only their kind.
  bool is_confidential = false;
};

/// What a topic's newest messages say about watching it.
struct Analysis {
  std::int64_t messages = 0;
  std::int64_t parse_failures = 0;
  std::string first_failure;
  /// Values that would be null, as they are not of their column's type.
  std::int64_t misfits = 0;
  /// A window's, with `_received_at` and the metadata.
  std::shared_ptr<arrow::Schema> columns;
  /// Text to store, for TopicSettings::columns.
  std::string saved_columns;
  /// Messages a second, by their timestamps. Nothing if those cannot tell.
  std::optional<double> rate;
  /// How much the budget holds at that rate.
  Duration history = longest_window;
  bool sampled = false;
  double sample_rate = 1;

  /// All but `saved_columns`. Columns are a list of `{name, type}`, with SQL's names for types.
  [[nodiscard]] nlohmann::ordered_json to_json() const;
};

/// Reads the last few hundred messages. It goes by them alone, not by `settings.columns`.
Analysis analyse(const Cluster& cluster, const std::string& topic, const TopicSettings& settings,
                 TimePoint now, Call& call);

/// A list of `{name, type}`, with SQL's names for types.
nlohmann::ordered_json describe_columns(const arrow::Schema& columns);

}  // namespace streammill::watch

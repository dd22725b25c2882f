#include "engine/local_watch.h"

#include <arrow/table.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/backoff.h"
#include "base/text.h"

namespace streammill {
namespace {

using Json = nlohmann::ordered_json;
using Steady = std::chrono::steady_clock;

watch::HubOptions hub_options(const Client& client, const sql::SandboxLimits& limits) {
  if (limits.max_rows < 1) {
    throw Error(ErrorCode::invalid_argument,
                fmt("the limit on a result's rows is {}, but must be 1 or more.", limits.max_rows));
  }
  if (limits.memory_bytes < 64 * mebibyte) {
    throw Error(ErrorCode::invalid_argument, "a query needs 64 MiB of memory or more.");
  }
  return {.open = [cluster = client.cluster()](const std::string&) { return cluster; },
          .limits = watch::Limits::none(),
          .sandbox = limits};
}

watch::Request request_for(const WatchOptions& options, Call& call) {
  const watch::TopicSettings settings{.row_budget = options.row_budget,
                                      .byte_budget = options.byte_budget,
                                      .format = options.decode.format,
                                      .key_format = options.decode.key_format,
                                      .schema = options.decode.schema,
                                      .key_schema = options.decode.key_schema};
  settings.validate();
  watch::Request request{.sql = options.sql, .start = true};
  // Not from the broker's list, which lacks subjects and other namespaces.
  for (const std::string& topic : sql::Sandbox().inspect(options.sql, call).tables()) {
    request.topics[topic] = settings;
  }
  if (!request.topics.empty()) return request;
  throw Error(ErrorCode::invalid_query, "the SQL names no topic to watch. Add FROM and a topic.");
}

}  // namespace

LocalWatch::LocalWatch(Client& client, const WatchOptions& options, Call& call)
    : hub_(hub_options(client, options.limits)), request_(request_for(options, call)) {
  try {
    current(call);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::topic_not_found) throw;
    // The hub suggests no names, but this user may see them all.
    for (const auto& [topic, settings] : request_.topics) client.describe(topic, call);
    throw;
  }
  given_ = false;
}

std::shared_ptr<const watch::Answer> LocalWatch::current(Call& call) {
  if (!last_ || Steady::now() >= asked_ + watch::tick) {
    last_ = hub_.poll(request_, call);
    // From when it ran, as starting or resuming may have taken a while before that.
    asked_ = Steady::now() - std::max(wall_clock_now() - last_->at, Duration::zero());
  }
  given_ = true;
  return last_;
}

std::shared_ptr<const watch::Answer> LocalWatch::next(Call& call) {
  pause(until_next(), call);
  return current(call);
}

Duration LocalWatch::until_next() const {
  const auto left = std::chrono::ceil<Duration>(asked_ + watch::tick - Steady::now());
  return given_ ? std::max(left, Duration::zero()) : Duration::zero();
}

Json facts_of(const watch::Answer& answer) {
  Json facts{{"at", format_time(answer.at)}};
  facts.update(watch::facts_of(answer.streams));
  facts["truncated"] = answer.truncated;
  if (answer.truncated) {
    facts["notices"].push_back(
        fmt("The result is cut at {}. Group or filter it, or raise the limit on rows.",
            counted(answer.rows->num_rows(), "row")));
  }
  for (const std::string& warning : answer.warnings) facts["notices"].push_back(warning);
  for (Json& stream : facts["streams"]) {
    for (const char* of_server :
         {"profile", "needs_confirmation", "confirm_by", "pinned", "started_by", "viewers"}) {
      stream.erase(of_server);
    }
  }
  return facts;
}

std::vector<std::string> lines_about(const watch::Answer& answer) {
  const Json facts = facts_of(answer);
  std::int64_t rows = 0;
  for (const watch::Status& stream : answer.streams) rows += stream.rows;
  const std::chrono::seconds span(facts["window"]["seconds"].get<std::int64_t>());
  const std::vector<std::string> parts{
      fmt("{}{}", facts["state"].get<std::string>(), facts["consuming"] ? "" : ", not consuming"),
      fmt("window {}, {}", format_duration(span), counted(rows, "row")),
      facts["sampled"] ? fmt("SAMPLED {:.3g}%", 100 * facts["sample_rate"].get<double>())
                       : "not sampled",
      counted(std::ssize(facts["gaps"]), "gap"),
      fmt("lag {}", facts["lag"].is_null() ? "unknown" : with_commas(facts["lag"])),
      counted(facts["parse_failures"], "parse failure")};
  std::vector<std::string> lines{join(parts, " | ")};
  for (const Json& notice : facts["notices"]) lines.push_back(printable(notice.get<std::string>()));
  return lines;
}

}  // namespace streammill

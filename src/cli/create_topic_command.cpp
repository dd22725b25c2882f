#include <nlohmann/json.hpp>
#include <utility>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/output/output.h"
#include "cli/selection_options.h"
#include "engine/client.h"

namespace streammill::cli {
namespace {

std::optional<int> count_from(const Invocation& invocation, std::string_view name) {
  const auto number = invocation.integer(name);
  if (!number) return std::nullopt;
  if (!std::in_range<int>(*number)) {
    throw Error(ErrorCode::invalid_argument, fmt("{} is too large for {}.", *number, name));
  }
  return static_cast<int>(*number);
}

std::optional<std::int64_t> retention_from(const Invocation& invocation) {
  return parsed(invocation, "--retention", [](std::string_view text) -> std::int64_t {
    const std::string word = lower_case(trim(text));
    return word == "forever" || word == "-1" ? -1 : parse_duration(text).count();
  });
}

int run(const Invocation& invocation) {
  Output output(invocation);
  const TopicRequest request{.name = invocation.argument("TOPIC"),
                             .partitions = count_from(invocation, "--partitions"),
                             .replication_factor = count_from(invocation, "--replication-factor"),
                             .retention_ms = retention_from(invocation)};
  Call call = invocation.call();
  const auto topic = Client(invocation.argument("PROFILE")).create_topic(request, call);
  if (output.format() != OutputFormat::table) {
    output.write(nlohmann::ordered_json::array({to_document(request.name, topic)}), {});
  } else if (topic) {
    output.write_sentence(fmt("Created {} with {} and {}.", request.name,
                              counted(topic->partitions, "partition"),
                              counted(topic->replication_factor, "replica")));
  } else {
    output.write_sentence(fmt("{} exists already, and was left as it is.", request.name));
  }
  return exit_code::success;
}

}  // namespace

Command create_topic_command() {
  return {
      .name = "create-topic",
      .summary = "Create a topic, unless it exists",
      .details =
          "For Kafka and Redpanda. What is not given comes from the profile, or else is "
          "one partition, one replica and seven days.",
      .examples = {"streammill create-topic kafka://localhost:9092 orders",
                   "streammill create-topic prod clicks --partitions 12 --retention 1d"},
      .positionals = {profile_positional(), topic_positional()},
      .options = {{.name = "--partitions", .value = "N", .help = "How many partitions"},
                  {.name = "--replication-factor", .value = "N", .help = "How many replicas"},
                  {.name = "--retention",
                   .value = "TIME",
                   .help = "How long messages are kept, as in 12h, 30d or forever"},
                  timeout_option(),
                  output_format_option()},
      .run = run,
  };
}

}  // namespace streammill::cli

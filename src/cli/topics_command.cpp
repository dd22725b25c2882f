#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/output/output.h"
#include "engine/client.h"

namespace streammill::cli {
namespace {

using Json = nlohmann::ordered_json;

int list_topics(const Invocation& invocation) {
  Output output(invocation);
  Call call = invocation.call();
  Json rows = Json::array();
  for (const std::string& name : Client(invocation.argument("PROFILE")).topics(call)) {
    rows.push_back({{"topic", name}});
  }
  output.write(rows, {"topic"});
  return exit_code::success;
}

int describe_topic(const Invocation& invocation) {
  Output output(invocation);
  Call call = invocation.call();
  const std::string& name = invocation.argument("TOPIC");
  const Json topic = Client(invocation.argument("PROFILE")).describe(name, call);
  if (output.format() == OutputFormat::jsonl || output.format() == OutputFormat::json) {
    output.write_json(topic);
    return exit_code::success;
  }
  if (output.format() == OutputFormat::table) {
    output.write_sentence(fmt("{} on {}, {}", name, topic.at("provider").get<std::string>(),
                              counted(topic.at("partition_count"), "partition")));
    output.write_sentence("");
  }
  output.write(topic.at("provider_details").at("partitions"), {});
  return exit_code::success;
}

}  // namespace

Command topics_command() {
  return {
      .name = "topics",
      .summary = "List the topics",
      .examples = {"streammill topics kafka://localhost:9092",
                   "streammill topics prod | jq -r .topic"},
      .positionals = {profile_positional()},
      .options = with_output_options({timeout_option()}),
      .run = list_topics,
  };
}

Command describe_command() {
  return {
      .name = "describe",
      .summary = "Show a topic's partitions and their offsets",
      .details = "As JSON it is one object. The other formats have a row for each partition.",
      .examples = {"streammill describe kafka://localhost:9092 orders",
                   "streammill describe prod orders | jq .partition_count"},
      .positionals = {profile_positional(), topic_positional()},
      .options = with_output_options({timeout_option()}),
      .run = describe_topic,
  };
}

}  // namespace streammill::cli

#include "assistant/starter_code.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "config/reference.h"

namespace streammill::assistant {
namespace {

constexpr std::size_t longest_topic = 1000;

constexpr std::string_view listing = R"(print(client.topics())
# Then, with one of them: df = client.read(topic, limit=500)
)";

constexpr std::string_view reading =
    R"(# The newest messages, as a pandas frame. It commits nothing. It also takes since="10m",
# where="an SQL condition", offset="earliest", limit=None and frame="polars".
df = client.read({}, limit=500)
print(df)
)";

constexpr std::string_view querying =
    R"(# DuckDB's SQL, in which each topic is a table. For a large one, add since="1h".
df = client.sql({})
print(df)
)";

constexpr std::string_view watching =
    R"(# The query runs each second, over the messages that arrive from now on.
with client.watch({}) as watch:
    for _, tick in zip(range(3), watch):
        print(tick)
)";

constexpr std::string_view landing =
    R"(# Copies each message into an Iceberg table, once. Run it again to add what is new.
status = client.land({}, {}, until="end")
print(status)
)";

/// JSON's strings are Python's too.
std::string literal(const std::string& text) { return nlohmann::json(text).dump(); }

std::string counting(const std::string& topic) {
  return literal(fmt(R"(select count(*) as messages from "{}")", join(split(topic, '"'), "\"\"")));
}

std::string table_for(const std::string& topic) {
  std::string name = lower_case(topic.substr(topic.rfind('/') + 1, 100));
  std::ranges::replace_if(
      name,
      [](char letter) { return !is_name_character(letter) || letter == '.' || letter == '-'; },
      '_');
  return fmt("bronze.{}{}", name.empty() || name.front() <= '9' ? "topic_" : "", name);
}

std::string steps(const std::string& topic, std::string_view task) {
  if (topic.empty() || topic.size() > longest_topic) {
    throw Error(ErrorCode::invalid_argument, "that is no topic's name. Use one of list_topics.");
  }
  if (task == "read") return fmt(reading, literal(topic));
  if (task == "sql") return fmt(querying, counting(topic));
  if (task == "watch") return fmt(watching, counting(topic));
  if (task == "land") return fmt(landing, literal(topic), literal(table_for(topic)));
  throw Error(ErrorCode::invalid_argument, "task must be read, sql, watch or land.");
}

}  // namespace

std::string starter_code(const std::string& profile, BrokerType type,
                         const std::optional<std::string>& topic, std::string_view task) {
  return fmt(
      "import streammill as sm\n\n"
      "# This {} profile holds the address and the credentials.\n"
      "client = sm.stream({})\n\n{}",
      name_of(type), literal(profile), topic ? steps(*topic, task) : std::string(listing));
}

}  // namespace streammill::assistant

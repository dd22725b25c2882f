#include "config/client_settings.h"

#include <librdkafka/rdkafka.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>

#include "base/error.h"
#include "base/text.h"
#include "config/reference.h"

namespace streammill {
namespace {

struct Guarded {
  std::string_view name;
  /// The value that streammill sets itself, which does no harm.
  std::string_view harmless;
  std::string_view reason;
};

constexpr std::string_view commits_early =
    "it would commit offsets of rows that you never received";
constexpr std::string_view runs_code = "a profile may not load or run code";

constexpr auto guarded_settings = std::to_array<Guarded>({
    {.name = "enable.auto.commit", .harmless = "false", .reason = commits_early},
    {.name = "auto.commit.enable", .harmless = "false", .reason = commits_early},
    {.name = "enable.auto.offset.store", .harmless = "false", .reason = commits_early},
    {.name = "isolation.level",
     .harmless = "read_committed",
     .reason = "reads would show messages of aborted transactions"},
    {.name = "allow.auto.create.topics",
     .harmless = "false",
     .reason = "a mistyped name would create a topic (auto_create_on_write does so for writes)"},
    {.name = "auto.offset.reset",
     .harmless = "error",
     .reason = "it would skip lost messages in silence (the offset option says where to start)"},
    {.name = "enable.partition.eof",
     .harmless = "true",
     .reason = "a read relies on it to know that it is complete"},
    {.name = "enable.idempotence",
     .harmless = "true",
     .reason = "a retried write could be stored twice (set acks to 1 to accept that)"},
    {.name = "delivery.report.only.error",
     .harmless = "false",
     .reason = "a write counts the broker's acknowledgements"},
    {.name = "transactional.id", .reason = "writes are not transactions"},
    {.name = "plugin.library.paths", .reason = runs_code},
    {.name = "sasl.kerberos.kinit.cmd", .reason = runs_code},
    {.name = "ssl.engine.location", .reason = runs_code},
    {.name = "ssl.providers", .reason = runs_code},
});

constexpr auto java_only_settings = std::to_array<std::string_view>({
    "basic.auth.credentials.source",
    "buffer.memory",
    "default.api.timeout.ms",
    "fetch.max.wait.ms",
    "max.block.ms",
    "max.poll.records",
    "max.request.size",
    "metric.reporters",
    "partition.assignment.strategy",
    "receive.buffer.bytes",
    "send.buffer.bytes",
    "ssl.enabled.protocols",
    "ssl.keymanager.algorithm",
    "ssl.keystore.type",
    "ssl.protocol",
    "ssl.trustmanager.algorithm",
    "ssl.truststore.type",
});

/// Each setting's name and the values it takes, from the table that the library prints of itself.
std::map<std::string, std::string> read_ranges() {
  char* text = nullptr;
  std::size_t size = 0;
  {
    const std::unique_ptr<FILE, int (*)(FILE*)> stream(open_memstream(&text, &size), &std::fclose);
    if (!stream) throw std::bad_alloc();
    rd_kafka_conf_properties_show(stream.get());
  }
  const std::unique_ptr<char, void (*)(void*)> owner(text, &std::free);
  std::map<std::string, std::string> ranges;
  for (const std::string& line : split({text, size}, '\n')) {
    const std::vector<std::string> cells = split(line, '|');
    const bool is_setting = cells.size() > 3 && line.front() >= 'a' && line.front() <= 'z';
    if (is_setting && line.find("see dedicated API") == std::string::npos) {
      ranges.emplace(trim(cells[0]), trim(cells[2]));
    }
  }
  return ranges;
}

const std::map<std::string, std::string>& setting_ranges() {
  static const std::map<std::string, std::string> ranges = read_ranges();
  return ranges;
}

}  // namespace

const std::vector<std::string>& client_setting_names() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> all;
    for (const auto& [name, range] : setting_ranges()) all.push_back(name);
    return all;
  }();
  return names;
}

bool is_java_only(std::string_view name) {
  return name.ends_with("serializer") || name.ends_with(".class") || name.ends_with(".classes") ||
         name.starts_with("sasl.login.") ||
         std::ranges::find(java_only_settings, name) != java_only_settings.end();
}

bool check_client_setting(const std::string& name, const std::string& value) {
  const auto* guarded = std::ranges::find(guarded_settings, name, &Guarded::name);
  if (guarded != guarded_settings.end()) {
    if (lower_case(value) == guarded->harmless) return false;
    throw Error(ErrorCode::invalid_config,
                fmt("{} cannot be changed, because {}. Remove it.", name, guarded->reason));
  }
  if (Reference::parse(value)) return true;
  const std::unique_ptr<rd_kafka_conf_t, void (*)(rd_kafka_conf_t*)> trial(rd_kafka_conf_new(),
                                                                           &rd_kafka_conf_destroy);
  // The library's own message quotes the value.
  std::array<char, 256> unused{};
  if (rd_kafka_conf_set(trial.get(), name.c_str(), value.c_str(), unused.data(), unused.size()) !=
      RD_KAFKA_CONF_OK) {
    const std::string& range = setting_ranges().at(name);
    throw Error(ErrorCode::invalid_config,
                fmt("{} has a value that librdkafka refuses. {}", name,
                    range.empty() ? "Correct or remove it." : fmt("It takes: {}.", range)));
  }
  return true;
}

}  // namespace streammill

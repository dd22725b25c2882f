#include "cli/selection_options.h"

#include <utility>

#include "base/bytes.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/schema_options.h"

namespace streammill::cli {
namespace {

std::optional<std::vector<PartitionId>> partitions_from(const Invocation& invocation) {
  if (!invocation.has("--partitions")) return std::nullopt;
  return parse_partitions(invocation.items("--partitions"));
}

}  // namespace

std::optional<TimePoint> time_from(const Invocation& invocation, std::string_view name) {
  static const TimePoint now = wall_clock_now();
  return parsed(invocation, name, [](std::string_view text) { return parse_time(text, now); });
}

std::vector<Option> with_format_options(std::vector<Option> options) {
  const std::string formats = "auto|json|avro|protobuf|text|bytes";
  options.insert(options.end(),
                 {{.name = "--format", .value = formats, .help = "Of values. Default: auto"},
                  {.name = "--key-format", .value = formats, .help = "The same for keys"}});
  return with_schema_options(std::move(options));
}

std::vector<Option> with_decode_options(std::vector<Option> options) {
  options.push_back({.name = "--columns",
                     .value = "A,B",
                     .help = "Only these fields of the payload",
                     .repeatable = true});
  return with_format_options(std::move(options));
}

DecodeOptions decode_options_from(const Invocation& invocation) {
  const auto format = [&invocation](std::string_view name) {
    return parse_format(invocation.value(name).value_or("auto"), name);
  };
  DecodeOptions options{.format = format("--format"), .key_format = format("--key-format")};
  if (invocation.offers("--columns") && invocation.has("--columns")) {
    options.columns = invocation.items("--columns");
  }
  options.set_schemas(schema_from(invocation, Role::value), schema_from(invocation, Role::key));
  return options;
}

Option limit_option() {
  return {.name = "--limit",
          .value = "N|all",
          .help = fmt("The most rows to give. Default: {}", Selection().limit.value()),
          .alias = "-n"};
}

std::vector<Option> with_selection_options(std::vector<Option> options) {
  options.insert(
      options.end(),
      {{.name = "--offset",
        .value = "latest|earliest|OFFSETS",
        .help = "Newest first, oldest first, or where each partition starts, as in 0:15,1:20"},
       {.name = "--since",
        .value = "TIME",
        .help = "From this time: how long ago (10m), or ISO 8601 (UTC unless it says)"},
       {.name = "--until", .value = "TIME", .help = "Up to, but not including, this time"},
       {.name = "--partitions",
        .value = "0,1",
        .help = "Only these partitions",
        .repeatable = true},
       {.name = "--where",
        .value = "SQL",
        .help = "Only the messages that meet a condition, as in \"amount > 100\""}});
  options = with_decode_options(std::move(options));
  options.insert(options.end(),
                 {{.name = "--max-memory",
                   .value = "SIZE",
                   .help = "Refuse to hold more, as in 4GB. Default: half of the machine's"},
                  timeout_option()});
  return options;
}

std::optional<std::int64_t> limit_from(const Invocation& invocation) {
  const auto text = invocation.value("--limit");
  if (!text) return Selection().limit;
  if (lower_case(*text) == "all" || lower_case(*text) == "none") return std::nullopt;
  return parse_integer(*text, "--limit, unless it is 'all',");
}

void note_default_limit(const Invocation& invocation, std::int64_t rows) {
  if (invocation.has("--limit") || rows != Selection().limit) return;
  note(fmt("note: stopped at the default of {}. --limit all reads everything.",
           counted(rows, "row")));
}

ReadOptions read_options_from(const Invocation& invocation) {
  return {
      .selection = {.offset = StartOffset::parse(invocation.value("--offset").value_or("latest")),
                    .since = time_from(invocation, "--since"),
                    .until = time_from(invocation, "--until"),
                    .partitions = partitions_from(invocation),
                    .where =
                        invocation.offers("--where") ? invocation.value("--where") : std::nullopt},
      .decode = decode_options_from(invocation),
      .max_memory_bytes = parsed(invocation, "--max-memory", parse_bytes)};
}

}  // namespace streammill::cli

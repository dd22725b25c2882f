#include <unistd.h>

#include <nlohmann/json.hpp>

#include "base/numbers.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/interrupt.h"
#include "cli/logging.h"
#include "cli/output/output.h"
#include "cli/progress_line.h"
#include "cli/schema_options.h"
#include "cli/selection_options.h"
#include "engine/client.h"
#include "engine/replay_settings.h"
#include "land/spec.h"

namespace streammill::cli {
namespace {

/// For the last commit, after a signal.
constexpr std::chrono::minutes grace{2};
constexpr Duration between_log_lines = std::chrono::minutes(1);

/// Whether the option is `word`, which is all that it may be beside `otherwise`.
bool chooses(const Invocation& invocation, std::string_view name, std::string_view word,
             std::string_view otherwise) {
  const std::string given = lower_case(invocation.value(name).value_or(std::string(otherwise)));
  if (given == word || given == otherwise) return given == word;
  throw Error(ErrorCode::invalid_argument,
              fmt("{} is {}, but must be '{}' or '{}'.", name, in_quotes(given), word, otherwise));
}

double share_of(const std::string& text) { return to_number<double>(text).value_or(-1); }

/// Each use, split at the commas that are outside parentheses.
std::vector<std::string> terms_of(std::span<const std::string> values) {
  std::vector<std::string> terms;
  for (const std::string& value : values) {
    int depth = 0;
    terms.emplace_back();
    for (const char c : value) {
      depth += static_cast<int>(c == '(') - static_cast<int>(c == ')');
      if (c == ',' && depth == 0) {
        terms.emplace_back();
      } else {
        terms.back() += c;
      }
    }
  }
  for (std::string& term : terms) term = trim(term);
  return terms;
}

land::Rollover rollover_from(const Invocation& invocation) {
  land::Rollover rollover{.messages = invocation.integer("--rollover-messages")};
  rollover.age = invocation.duration("--rollover-seconds").value_or(rollover.age);
  rollover.bytes = parsed(invocation, "--rollover-bytes", parse_bytes).value_or(rollover.bytes);
  return rollover;
}

land::PipelineSpec spec_from(const Invocation& invocation) {
  land::PipelineSpec spec{.topic = invocation.argument("TOPIC"),
                          .partitions = parse_partitions(invocation.items("--partitions")),
                          .since = time_from(invocation, "--since"),
                          .until_end = chooses(invocation, "--until", "end", "never"),
                          .decode = decode_options_from(invocation),
                          .tables = {lake::TableName::parse(invocation.argument("TABLE"))},
                          .cdc = land::parse_cdc(invocation.value("--cdc").value_or("append")),
                          .primary_key = invocation.items("--primary-key"),
                          .partition_by = terms_of(invocation.values("--partition-by")),
                          .event_time = invocation.value("--event-time").value_or(""),
                          .max_lateness = invocation.duration("--max-lateness"),
                          // With a unit, since "30" meant as days would remove nearly every row.
                          .max_age = parsed(invocation, "--max-age", parse_duration),
                          .rollover = rollover_from(invocation),
                          .skips_gaps = chooses(invocation, "--on-gap", "skip", "fail"),
                          .rebuilds = invocation.has("--rebuild"),
                          .group_id = invocation.value("--group-id").value_or("")};
  spec.unavailable_value = invocation.value("--unavailable-value").value_or(spec.unavailable_value);
  spec.max_reject_share =
      parsed(invocation, "--max-reject-share", share_of).value_or(spec.max_reject_share);
  spec.replay_settings =
      replay_settings(invocation.argument("PROFILE"), spec.decode.format, spec.decode.key_format,
                      schema_from(invocation, Role::value), schema_from(invocation, Role::key));
  spec.validate();
  return spec;
}

land::Status land_with_progress(const land::PipelineSpec& spec, const Invocation& invocation) {
  ProgressLine line("Landing " + spec.topic);
  const bool draws = is_terminal(STDERR_FILENO) && log_format() == LogFormat::text;
  const auto log = [&](LogLevel level, const std::string& text) {
    line.clear();
    write_log({.level = level, .source = spec.tables.front().text(), .message = text});
  };
  if (!draws) log(LogLevel::info, fmt("landing {}", spec.topic));
  const auto report = [&, due = between_log_lines](const land::Status& status) mutable {
    if (draws) {
      line.draw(status.text());
    } else if (status.elapsed >= due) {
      due = status.elapsed + between_log_lines;
      log(LogLevel::info, status.text());
    }
  };
  const auto log_warning = [&log](const std::string& text) { log(LogLevel::warning, text); };
  Call call({.timeout = invocation.duration("--timeout")});
  return Client(invocation.argument("PROFILE"))
      .land(spec, {.finish = invocation.stop(), .report = report, .warn = log_warning}, call);
}

int run(const Invocation& invocation) {
  start_log(log_format_in(invocation));
  const land::PipelineSpec spec = spec_from(invocation);
  // Without the stop token, as the summary is due after a signal too.
  Output output(Invocation({{"--output", invocation.values("--output")}}, {}));
  extend_interrupt_grace(grace);
  land::Status status;
  try {
    status = land_with_progress(spec, invocation);
  } catch (const Error& error) {
    // After a signal, nothing else would say why the last commit failed.
    if (invocation.stop().stop_requested()) tell(LogLevel::error, error.what());
    throw;
  }
  if (output.format() == OutputFormat::table) {
    output.write_sentence(
        fmt("Landed {} in {}: {}.", spec.topic, spec.tables.front().text(), status.text()));
  } else {
    output.write(nlohmann::ordered_json::array({status.to_json()}), {});
  }
  // A scheduled run that was cut short has not done what it was asked.
  return spec.until_end && invocation.stop().stop_requested() ? interrupted_exit_code()
                                                              : exit_code::success;
}

std::vector<Option> table_options() {
  return {
      {.name = "--until",
       .value = "end",
       .help = "Stop at the end that the topic has now, as a scheduled run should"},
      {.name = "--since",
       .value = "TIME",
       .help = "Where a new table starts: how long ago (10m), or ISO 8601. Default: earliest"},
      {.name = "--cdc",
       .value = "append|upsert|debezium",
       .help = "How messages change the table. Default: append"},
      {.name = "--primary-key",
       .value = "A,B",
       .help = "The key's columns. Default for upsert and debezium: the message's key",
       .repeatable = true},
      {.name = "--partition-by",
       .value = "TERM",
       .help = "Of a new table: COLUMN, day(COLUMN), or bucket(16, COLUMN); also year, month, hour",
       .repeatable = true},
      {.name = "--event-time",
       .value = "COLUMN",
       .help = "When each row happened, as ISO text or an epoch number. Default: _sm_timestamp"},
      {.name = "--max-lateness",
       .value = "TIME",
       .help = "Reject appended events that are this far behind their partition's newest"},
      {.name = "--max-age",
       .value = "TIME",
       .help = "Remove rows once they are this old, as in 30d"},
      {.name = "--rollover-seconds",
       .value = "S",
       .help = fmt("Commit after this long. Default: {}", format_duration(land::Rollover().age))},
      {.name = "--rollover-bytes",
       .value = "SIZE",
       .help =
           fmt("Or at this size of messages. Default: {}", format_bytes(land::Rollover().bytes))},
      {.name = "--rollover-messages", .value = "N", .help = "Or at this many"},
      {.name = "--on-gap",
       .value = "fail|skip",
       .help = "What to do if retention has passed the table, or the topic was made again"},
      {.name = "--rebuild",
       .help = "Land what the topic holds afresh, then replace the table's rows in one commit"},
      {.name = "--max-reject-share",
       .value = "0..1",
       .help = "Stop if more of a batch of 1,000 or more cannot land. Default: 0.5"},
      {.name = "--partitions",
       .value = "0,1",
       .help = "Only these, so that several workers can share a table",
       .repeatable = true},
      {.name = "--group-id",
       .value = "GROUP",
       .help = "Show lag monitors the table's place, as this group with the table's name added"},
      {.name = "--unavailable-value",
       .value = "TEXT",
       .help = "Debezium's placeholder for an unchanged value, if not the default"}};
}

}  // namespace

Command land_command() {
  std::vector<Option> options = with_decode_options(table_options());
  options.insert(options.end(), {timeout_option(), output_format_option(), log_format_option()});
  return {
      .name = "land",
      .summary = "Keep a topic in an Iceberg table, each message once",
      .details =
          "The table holds its own checkpoint, so the same command goes on where it stopped. "
          "Messages that cannot land go to TABLE_rejected. It waits out outages. Ctrl-C or SIGTERM "
          "commits what it has fetched, and exits.",
      .examples = {"streammill land prod orders bronze.orders",
                   "streammill land prod orders bronze.orders --until end",
                   "streammill land prod clicks bronze.clicks --partition-by 'day(_sm_timestamp)'",
                   "streammill land prod shop.public.users mirror.users --cdc debezium"},
      .positionals = {profile_positional(),
                      topic_positional(),
                      {.name = "TABLE", .help = "As in bronze.orders. It is made if need be"}},
      .options = options,
      .run = run,
  };
}

}  // namespace streammill::cli

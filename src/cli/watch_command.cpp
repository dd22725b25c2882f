#include <arrow/table.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/output/output.h"
#include "cli/selection_options.h"
#include "cli/text_width.h"
#include "engine/local_watch.h"

namespace streammill::cli {
namespace {

Sink appending_to(std::string& text) {
  return [&text](std::string_view more) { text += more; };
}

void write_rows(const arrow::Table& rows, TableWriter& writer) {
  arrow::TableBatchReader batches(rows);
  writer.write_all(batches);
}

std::string json_line(const watch::Answer& answer) {
  std::string rows;
  write_rows(*answer.rows, *make_json_array_writer(appending_to(rows)));
  std::erase(rows, '\n');
  std::string line = json_text_of(facts_of(answer));
  line.pop_back();
  return fmt("{},\"rows\":{}}}\n", line, rows);
}

/// A width of 0 cuts nothing.
std::string heading(const watch::Answer& answer, std::size_t width) {
  std::vector<std::string> lines = lines_about(answer);
  lines.front() = fmt("{}  {}", format_time(answer.at), lines.front());
  std::string text;
  for (const std::string& line : lines)
    text += (width == 0 ? line : wrapped(line, 0, width)) + "\n";
  return text + "\n";
}

std::string text_table(const arrow::Table& rows, std::size_t width) {
  std::string text;
  if (rows.num_columns() == 0) return text;
  write_rows(rows, *make_text_table_writer(*rows.schema(), width, appending_to(text)));
  return text;
}

std::int64_t terminal_height() {
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 ? size.ws_row : 24;
}

/// Overwrites the last one line by line, which does not flicker as clearing would. It has only the
/// rows that fit, as scrolling would take the notices away.
std::string screen(const watch::Answer& answer) {
  const std::size_t width = terminal_width(STDOUT_FILENO);
  const std::int64_t height = terminal_height();
  const std::int64_t all = answer.rows->num_rows();
  std::string text;
  for (std::int64_t shown = std::min(all, height); true;) {
    text = heading(answer, width) + text_table(*answer.rows->Slice(0, shown), width);
    if (shown < all) text += fmt("No room for {} more.\n", with_commas(all - shown));
    const std::int64_t excess = std::ranges::count(text, '\n') + 1 - height;
    if (excess <= 0 || shown == 0) break;
    shown = std::max<std::int64_t>(shown - excess, 0);
  }
  return fmt("\x1b[H\x1b[K{}\x1b[J", join(split(text, '\n'), "\n\x1b[K"));
}

WatchOptions options_from(const Invocation& invocation) {
  WatchOptions options{.sql = invocation.argument("SQL"),
                       .decode = decode_options_from(invocation)};
  options.row_budget = invocation.integer("--budget").value_or(options.row_budget);
  options.byte_budget =
      parsed(invocation, "--max-bytes", parse_bytes).value_or(options.byte_budget);
  sql::SandboxLimits& limits = options.limits;
  limits.max_rows = invocation.integer("--max-rows").value_or(limits.max_rows);
  limits.memory_bytes =
      parsed(invocation, "--max-memory", parse_bytes).value_or(limits.memory_bytes);
  limits.timeout = invocation.duration("--timeout").value_or(limits.timeout);
  return options;
}

int run(const Invocation& invocation) {
  const std::optional<Duration> length = invocation.duration("--for");
  const OutputFormat format = Output(invocation).format();
  if (format != OutputFormat::jsonl && format != OutputFormat::table) {
    throw Error(ErrorCode::invalid_argument,
                "a watch gives a new result each second, so --output is table or jsonl.");
  }
  Client client(invocation.argument("PROFILE"));
  Call opening = invocation.call();
  LocalWatch watch(client, options_from(invocation), opening);

  const bool redraws = format == OutputFormat::table && is_terminal(STDOUT_FILENO);
  // What was on the screen scrolls away, and is not lost.
  if (redraws) print(std::string(static_cast<std::size_t>(terminal_height()), '\n'));
  Call call({.stop = invocation.stop()});
  do {
    const auto answer = watch.next(call);
    if (format == OutputFormat::jsonl) {
      print(json_line(*answer));
    } else {
      print(redraws ? screen(*answer) : heading(*answer, 0) + text_table(*answer->rows, 0) + "\n");
    }
  } while (!length || call.elapsed() + watch.until_next() < *length + watch::tick / 2);
  return exit_code::success;
}

}  // namespace

Command watch_command() {
  const WatchOptions defaults;
  return {
      .name = "watch",
      .summary = "Run a SELECT each second over the last minutes of topics",
      .details =
          "Each topic is a table of the messages that have arrived since the command began, with "
          "their _received_at. One that would fill its budget within four minutes is sampled, and "
          "each result says so. With --output jsonl, each line is one result: its rows, and the "
          "window, sampling, gaps, lag and parse failures behind them.",
      .examples = {"streammill watch prod \"select region, count(*) from orders group by 1\"",
                   "streammill watch prod \"select max(amount) from orders\" --for 30s -o jsonl"},
      .positionals = {profile_positional(), {.name = "SQL", .help = "One SELECT"}},
      .options = with_format_options(
          {{.name = "--for", .value = "TIME", .help = "Stop after this long, as in 30s"},
           {.name = "--output",
            .value = "table|jsonl",
            .help = "Default: table on a terminal, jsonl in a pipe",
            .alias = "-o"},
           {.name = "--budget",
            .value = "ROWS",
            .help = fmt("The most rows to keep of each topic. Default: {}", defaults.row_budget)},
           {.name = "--max-bytes",
            .value = "SIZE",
            .help = fmt("The same in bytes. Default: {}", format_bytes(defaults.byte_budget))},
           {.name = "--max-rows",
            .value = "N",
            .help = fmt("The most rows of a result. Default: {}", defaults.limits.max_rows)},
           {.name = "--max-memory",
            .value = "SIZE",
            .help = fmt("For the query. Default: {}", format_bytes(defaults.limits.memory_bytes))},
           {.name = "--timeout",
            .value = "TIME",
            .help = fmt("For starting, and for each run of the query. Default for that: {}",
                        format_duration(defaults.limits.timeout))}}),
      .run = run,
  };
}

}  // namespace streammill::cli

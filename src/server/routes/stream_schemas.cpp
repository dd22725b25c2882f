#include "server/routes/stream_schemas.h"

#include "server/routes/results.h"

namespace streammill::server {
namespace {

Schema state_schema() { return Schema::choice({"running", "paused", "cold"}).named("StreamState"); }

Schema span_schema() {
  return Schema::object({{"from", Schema::time().nullable()},
                         {"to", Schema::time().nullable()},
                         {"seconds", Schema::number()}});
}

/// What a stream and a result both have.
Schema::Fields shared_facts() {
  const Schema gap = Schema::object({{"topic", Schema::text()},
                                     {"kind", Schema::choice({"pause", "outage", "lost"})},
                                     {"from", Schema::time()},
                                     {"to", Schema::time().nullable()},
                                     {"reason", Schema::text()}});
  return {{"state", state_schema()},
          {"consuming", Schema::boolean().about("It is running, and its broker answers.")},
          {"sampled", Schema::boolean().about("Counts and sums are estimates.")},
          {"sample_rate", Schema::number().about("The share of messages that the window holds.")},
          {"gaps", Schema::list(gap.named("Gap"))},
          {"lag", Schema::integer().nullable()},
          {"parse_failures", Schema::integer()},
          {"notices", Schema::list(Schema::text()).about("Sentences to show beside the rows.")}};
}

}  // namespace

Schema stream_schema() {
  const Schema count = Schema::integer();
  return Schema::object({{"profile", Schema::text()},
                         {"topic", Schema::text()},
                         {"needs_confirmation", Schema::boolean()},
                         {"confirm_by", Schema::time().nullable()},
                         {"pinned", Schema::boolean()},
                         {"started_by", Schema::text().nullable()},
                         {"started_at", Schema::time().nullable()},
                         {"viewers", Schema::list(Schema::text())},
                         {"awaits_columns", Schema::boolean()},
                         {"window", span_schema().with({{"rows", count}, {"bytes", count}})},
                         {"row_budget", count},
                         {"byte_budget", count},
                         {"rate", Schema::number().nullable()},
                         {"misfits", Schema::map(count)}})
      .with(shared_facts())
      .named("Stream");
}

Schema stream_result_schema() {
  return result_schema()
      .with(shared_facts())
      .with({{"at", Schema::time()},
             {"window", span_schema()},
             {"misfits", Schema::integer()},
             {"streams", Schema::list(stream_schema())}})
      .named("StreamResult");
}

Schema analysis_schema() {
  return Schema::object({{"messages", Schema::integer()},
                         {"columns", Schema::list(column_schema())},
                         {"parse_failures", Schema::integer()},
                         {"first_failure", Schema::text().nullable()},
                         {"misfits", Schema::integer()},
                         {"rate", Schema::number().about("Messages a second.").nullable()},
                         {"history_seconds", Schema::number()},
                         {"sampled", Schema::boolean()},
                         {"sample_rate", Schema::number()}})
      .named("Analysis");
}

Schema slot_schema() {
  const Schema name = Schema::text().about("Null unless the caller may query it.").nullable();
  return Schema::object({{"profile", name},
                         {"topic", name},
                         {"started_by", Schema::text()},
                         {"state", state_schema()},
                         {"pinned", Schema::boolean()}})
      .named("Slot");
}

Schema problem_schema() {
  return Schema::object({{"code", Schema::text()},
                         {"message", Schema::text()},
                         {"details", Schema::map(Schema::anything()).optional()}})
      .named("Problem");
}

}  // namespace streammill::server

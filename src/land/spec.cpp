#include "land/spec.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "lake/partition.h"
#include "land/rejects.h"
#include "land/table_settings.h"

namespace streammill::land {
namespace {

constexpr auto cdc_names = std::to_array<std::string_view>({"append", "upsert", "debezium"});

void require(bool holds, const std::string& otherwise) {
  if (!holds) throw Error(ErrorCode::invalid_argument, otherwise);
}

void validate_rollover(const Rollover& rollover) {
  require(rollover.age > Duration::zero(), "the rollover time must be more than 0 seconds.");
  require(rollover.messages.value_or(1) > 0, "the rollover count must be 1 or more.");
  require(rollover.bytes > 0 && rollover.bytes <= Rollover::max_bytes,
          fmt("the rollover size must be from 1 B to {}, as a batch is held in memory.",
              format_bytes(Rollover::max_bytes)));
}

void validate_tables(const PipelineSpec& spec) {
  require(!spec.tables.empty(), "a pipeline needs a table to land in. Name one.");
  require(spec.function || spec.tables.size() == 1,
          "only a publisher can fill several tables. Name one, or run a pipeline for each.");
  std::set<lake::TableName> names{rejects_name(spec.tables.front())};
  for (const lake::TableName& name : spec.tables) {
    require(names.insert(name).second,
            fmt("{} is named twice, or is where the rejects go. Give each output its own table.",
                in_quotes(name.text())));
  }
  for (const std::string& term : spec.partition_by) lake::source_of_term(term);
}

void validate_key(const PipelineSpec& spec) {
  const std::set<std::string> distinct(spec.primary_key.begin(), spec.primary_key.end());
  require(distinct.size() == spec.primary_key.size() && !distinct.contains(""),
          "the primary key names a column twice, or has an empty name. Name each column once.");
  require(!spec.is_keyed() || !spec.function,
          "a publisher appends or replaces. Use a dataset, or land, for upsert and debezium.");
  require(spec.cdc != Cdc::debezium || !is_undecoded(spec.decode.format),
          "Debezium's changes must be decoded. Leave out format, or give json or avro.");
}

void validate_columns(const PipelineSpec& spec) {
  require(!is_undecoded(spec.decode.format),
          "a dataset's messages must be decoded. Give json, avro or protobuf as the format.");
  // Its table is known before any message is, so what cannot be made is refused now.
  definition_for(spec, spec.primary_key, {});
}

}  // namespace

std::string_view name_of(Cdc cdc) { return cdc_names.at(static_cast<std::size_t>(cdc)); }

Cdc parse_cdc(std::string_view text) {
  const auto* found = std::ranges::find(cdc_names, lower_case(trim(text)));
  require(found != cdc_names.end(),
          fmt("cdc is {}, but must be 'append', 'upsert' or 'debezium'.", in_quotes(text)));
  return static_cast<Cdc>(found - cdc_names.begin());
}

void PipelineSpec::validate() const {
  validate_rollover(rollover);
  validate_tables(*this);
  validate_key(*this);
  if (columns) validate_columns(*this);
  require(partitions.empty() || !(is_keyed() || replaces || rebuilds),
          "partitions can split only a pipeline that appends. Leave it out.");
  require(max_lateness.value_or(Duration::zero()) >= Duration::zero(),
          "max_lateness cannot be negative.");
  require(max_age.value_or(Duration(1)) > Duration::zero(), "max_age must be more than 0 seconds.");
  require(max_reject_share >= 0 && max_reject_share <= 1, "max_reject_share must be from 0 to 1.");
}

}  // namespace streammill::land

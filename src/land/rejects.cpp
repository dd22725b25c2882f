#include "land/rejects.h"

#include <arrow/table.h>

#include <nlohmann/json.hpp>

#include "lake/commit.h"
#include "lake/data_files.h"
#include "land/message_lookup.h"
#include "land/reject_rows.h"

namespace streammill::land {
namespace {

lake::Properties settings_of(const PipelineSpec& spec) {
  lake::Properties settings = spec.replay_settings;
  if (spec.function) settings[std::string(replay_property::function)] = "true";
  if (spec.columns) {
    lake::FieldId last_id = 0;
    arrow::FieldVector fields;
    for (const auto& field : spec.columns->fields()) {
      fields.push_back(lake::with_new_ids(field, last_id));
    }
    settings[std::string(replay_property::columns)] =
        lake::Schema{.columns = arrow::schema(fields)}.to_json().dump();
  }
  return settings;
}

void update_settings(const lake::Metadata& table, const lake::Properties& settings,
                     lake::Update& update) {
  for (const auto& [name, value] : table.properties) {
    if (name.starts_with(replay_property::prefix) && !settings.contains(name)) {
      update.removed_properties.insert(name);
    }
  }
  for (const auto& [name, value] : settings) {
    if (table.property(name) != value) update.set_properties[name] = value;
  }
}

}  // namespace

lake::TableName rejects_name(const lake::TableName& table) {
  return {.levels = table.levels, .name = table.name + "_rejected"};
}

std::optional<lake::Table> find_rejects(const lake::Lake& lake, const lake::TableName& table,
                                        Call& call) {
  std::optional<lake::Table> rejects = lake::Table::find(lake, rejects_name(table), call);
  if (!rejects) lake::Table::open(lake, table, call);
  return rejects;
}

Rejects::Rejects(lake::Lake lake, const PipelineSpec& spec)
    : lake_(std::move(lake)), spec_(&spec) {}

void Rejects::open(Call& call) {
  if (table_) {
    try {
      table_->refresh(call);
      return;
    } catch (const Error& error) {
      // Dropping it is how people clear their rejects.
      if (error.code() != ErrorCode::table_not_found) throw;
    }
  }
  const lake::TableName name = rejects_name(spec_->tables.front());
  maintenance_ = {};
  table_ = lake::Table::find(lake_, name, call);
  if (!table_) {
    table_ =
        lake::Table::create(lake_, name, {.schema = rejects_schema(spec_->decode.naming)}, call);
  }
}

void Rejects::renew_settings(Call& call) {
  auto table = lake::Table::find(lake_, rejects_name(spec_->tables.front()), call);
  if (!table) return;
  const lake::Properties settings = settings_of(*spec_);
  lake::Update needed;
  update_settings(table->metadata(), settings, needed);
  if (needed.set_properties.empty() && needed.removed_properties.empty()) return;
  const auto renew = [&](lake::Table& latest, lake::Update& update) {
    update_settings(latest.metadata(), settings, update);
  };
  lake::commit(*table, {.base_schema_id = table->metadata().current_schema_id, .prepare = renew},
               call);
}

void Rejects::keep(const Batch& batch, const Rejections& rejections, Call& call) {
  constexpr int most_attempts = 10;
  for (int attempt = 1; !rejections.empty(); ++attempt) {
    open(call);
    try {
      commit_missing(batch, rejections, call);
      return;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::commit_conflict || attempt == most_attempts) throw;
    }
  }
}

void Rejects::commit_missing(const Batch& batch, const Rejections& rejections, Call& call) {
  const Naming& naming = spec_->decode.naming;
  const lake::MetadataPointer base = table_->shared_metadata();
  std::vector<Message> messages;
  for (const auto& [number, reason] : rejections) messages.push_back(batch.messages()[number]);
  const std::vector<bool> held = already_in(*table_, spec_->topic, messages, naming, call);

  std::vector<Reject> missing;
  const TimePoint now = lake_.clock->now();
  auto is_held = held.begin();
  for (const auto& [number, reason] : rejections) {
    if (*is_held++) continue;
    const Message& message = batch.messages()[number];
    missing.push_back({.message = message,
                       .reason = reason,
                       .time = now,
                       .passed = {.topic = spec_->topic,
                                  .identity = batch.end.identity,
                                  .positions = {*batch.end.positions.find(message.partition)}}});
  }
  if (missing.empty()) return;
  const lake::Schema& schema = base->schema();
  const auto unchanged = [&](lake::Table& table, lake::Update& update) {
    if (table.metadata().last_sequence != base->last_sequence) {
      throw Error(ErrorCode::commit_conflict, "another worker added rejects at the same time.");
    }
    update_settings(table.metadata(), settings_of(*spec_), update);
  };
  lake::commit(*table_,
               {.base_schema_id = schema.id,
                .added = lake::write_rows(*table_, schema, *to_rows(missing, naming, schema), call),
                .prepare = unchanged},
               call);
}

}  // namespace streammill::land

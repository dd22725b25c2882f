#include "land/destination.h"

#include <arrow/table.h>

#include <utility>

#include "base/text.h"
#include "lake/data_files.h"
#include "lake/retype.h"
#include "land/rows.h"
#include "land/table_settings.h"

namespace streammill::land {
namespace {

lake::SnapshotId head_of(const lake::Metadata& table) {
  return table.head() != nullptr ? table.head()->id : 0;
}

}  // namespace

Destination::Written::~Written() {
  if (table_) lake::discard(*table_, commit_.added);
}

Destination::Destination(lake::Lake lake, lake::TableName name, const PipelineSpec& spec)
    : lake_(std::move(lake)), name_(std::move(name)), spec_(&spec) {}

void Destination::refresh(Call& call) {
  if (table_) {
    table_->refresh(call);
  } else {
    table_ = lake::Table::find(lake_, name_, call);
  }
  if (!table_) return;
  table_->require_writable();
  check_suits(*spec_, name_, table_->metadata());
}

const lake::Properties& Destination::properties() const {
  static const lake::Properties none;
  return table_ ? table_->metadata().properties : none;
}

std::vector<std::string> Destination::key() const {
  return spec_->primary_key.empty() && table_ ? table_->metadata().key() : spec_->primary_key;
}

bool Destination::create(const Changes& changes, const lake::Properties& properties, Call& call) {
  if (table_) return true;
  auto definition = definition_for(*spec_, spec_->is_keyed() ? changes.key : spec_->primary_key,
                                   rows_to_put(changes.groups));
  if (!definition) return false;
  definition->properties.insert(properties.begin(), properties.end());
  table_ = lake::Table::create(lake_, name_, *definition, call);
  check_suits(*spec_, name_, table_->metadata());
  return true;
}

lake::Schema Destination::evolved_schema(const Changes& changes, Written& written, Call& call) {
  const auto rows = rows_to_put(changes.groups);
  lake::Evolution evolution = lake::evolve(table_->metadata(), rows);
  std::erase_if(evolution.meet_fractions,
                [this](lake::FieldId id) { return cannot_widen_.contains(id); });
  if (!evolution.meet_fractions.empty()) {
    for (auto& [id, why] : lake::widen_to_double(*table_, evolution.meet_fractions, call)) {
      cannot_widen_.insert(id);
      written.warnings.push_back(std::move(why));
    }
    evolution = lake::evolve(table_->metadata(), rows);
  }
  return evolution.schema.value_or(table_->metadata().schema());
}

Destination::Written Destination::nothing() {
  Written written;
  written.table_ = table_;
  written.commit_.base_schema_id = table_->metadata().current_schema_id;
  return written;
}

Destination::Written Destination::write(Changes& changes, const std::string& memo, Call& call) {
  Written written;
  written.memo = memo;
  lake::Schema schema = evolved_schema(changes, written, call);
  const lake::MetadataPointer base = table_->shared_metadata();
  written.table_ = table_;
  written.properties_ =
      properties_for(*spec_, spec_->is_keyed() ? changes.key : spec_->primary_key);
  written.rescued = fit_and_rescue(changes, schema, *base, fit_options_for(*spec_, *base), call);
  lake::Commit& commit = written.commit_;
  commit.base_schema_id = base->current_schema_id;
  if (schema.id != base->current_schema_id) commit.schema = schema;

  if (!spec_->is_keyed()) {
    const auto rows = as_table(schema.columns, rows_to_put(changes.groups));
    written.rows = rows->num_rows();
    if (written.rows > 0 && rows->num_columns() == 0) {
      throw Error(ErrorCode::invalid_argument,
                  fmt("the rows for {} hold only nulls, which show no type. Cast a column.",
                      in_quotes(name_.text())));
    }
    if (written.rows > 0) commit.added = lake::write_rows(*table_, schema, *rows, call);
    commit.removes_all = spec_->replaces && !changes.groups.empty();
  } else if (!changes.groups.empty() && !changes.key.empty()) {
    if (std::exchange(indexed_key_, changes.key) != changes.key) keyed_.emplace(changes.key);
    KeyedWriter::Written keyed = keyed_->write(*table_, schema, changes.groups, memo, call);
    commit.added = std::move(keyed.files);
    commit.removes_all = keyed.removes_all;
    changes.rejections.merge(keyed.rejections);
    written.rows = keyed.rows;
    written.memo = std::move(keyed.memo);
    written.needs_same_head_ = true;
  }
  return written;
}

void Destination::commit(Written& written, const Prepare& prepare, Call& call) {
  const lake::SnapshotId head = head_of(written.table_->metadata());
  lake::Commit commit = std::exchange(written.commit_, {});
  commit.prepare = [&](lake::Table& table, lake::Update& update) {
    const lake::Metadata& now = table.metadata();
    prepare(now, update);
    if (written.needs_same_head_ && head_of(now) != head) {
      throw Error(ErrorCode::commit_conflict,
                  fmt("someone else changed {} during a commit.", in_quotes(name_.text())));
    }
    for (const auto& [name, value] : written.properties_) {
      // Iceberg's own settings are only defaults, which the table's owner may change.
      const bool is_due = name.starts_with("streammill.") ? now.property(name) != value
                                                          : !now.properties.contains(name);
      if (is_due) update.set_properties[name] = value;
    }
  };
  const lake::SnapshotId snapshot = lake::commit(*table_, commit, call);
  if (written.needs_same_head_) keyed_->committed(snapshot);
}

}  // namespace streammill::land

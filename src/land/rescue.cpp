#include "land/rescue.h"

#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>

#include "base/arrow_status.h"
#include "base/workers.h"
#include "codec/builders.h"
#include "codec/json/encoder.h"
#include "lake/rescued.h"
#include "land/rows.h"
#include "schema/landed_names.h"

namespace streammill::land {
namespace {

bool is_in_key(const lake::Misfit& misfit, const Changes& changes) {
  return std::ranges::count(changes.key, misfit.path) > 0;
}

void reject_unfit(const ChangeGroup& group, std::span<const lake::Misfit> misfits,
                  Changes& changes) {
  if (group.action == Action::truncate) return;
  for (const lake::Misfit& misfit : misfits) {
    const MessageNumber message = group.messages[static_cast<std::size_t>(misfit.row)];
    const bool lacks_value = group.action == Action::put &&
                             misfit.kind == lake::Misfit::Kind::missing &&
                             !keeps(group, message, misfit.path);
    if (lacks_value || is_in_key(misfit, changes)) {
      changes.rejections.try_emplace(message, misfit.reason);
    }
  }
}

lake::RescuedValues values_of(const ChangeGroup& group, std::span<const lake::Misfit> misfits,
                              const Rejections& rejections, Rescued& rescued) {
  lake::RescuedValues values;
  for (const lake::Misfit& misfit : misfits) {
    if (group.action != Action::put || misfit.kind == lake::Misfit::Kind::missing ||
        rejections.contains(group.messages[static_cast<std::size_t>(misfit.row)])) {
      continue;
    }
    values.add(misfit);
    if (rescued.example.empty()) rescued.example = misfit.reason;
  }
  rescued.rows += values.rows();
  return values;
}

/// Returns its place.
int require_rescued_column(lake::Schema& schema, const lake::Metadata& table) {
  const std::string name(meta::rescued);
  if (const int index = schema.columns->GetFieldIndex(name); index >= 0) {
    if (schema.columns->field(index)->type()->id() == arrow::Type::STRING) return index;
    throw Error(ErrorCode::unsupported_table,
                "the table's _sm_rescued column is not a string, so values that do not fit have "
                "nowhere to go. Rename that column.");
  }
  lake::FieldId last_id = std::max(table.last_column_id, schema.highest_id());
  const int index = schema.columns->num_fields();
  schema.columns = unwrap(schema.columns->AddField(
      index, lake::with_new_ids(json_text_field(name, arrow::utf8()), last_id)));
  schema.id = table.next_schema_id();
  return index;
}

}  // namespace

Rescued fit_and_rescue(Changes& changes, lake::Schema& schema, const lake::Metadata& table,
                       lake::FitOptions options, Call& call) {
  std::vector<std::vector<lake::Misfit>> misfits;
  {
    OrderedTasks<lake::Fitted> tasks;
    for (const ChangeGroup& group : changes.groups) {
      options.parses_text = group.action != Action::put;
      tasks.submit([rows = group.rows, columns = schema.columns, options] {
        return lake::fit(*rows, columns, options);
      });
    }
    for (ChangeGroup& group : changes.groups) {
      lake::Fitted fitted = tasks.take(call);
      group.rows = std::move(fitted.rows);
      reject_unfit(group, fitted.misfits, changes);
      misfits.push_back(std::move(fitted.misfits));
    }
  }
  Rescued rescued;
  std::vector<lake::RescuedValues> values;
  values.reserve(changes.groups.size());
  for (const ChangeGroup& group : changes.groups) {
    values.push_back(values_of(group, misfits[values.size()], changes.rejections, rescued));
  }
  if (rescued.rows > 0) {
    const auto index = static_cast<std::size_t>(require_rescued_column(schema, table));
    for (std::size_t i = 0; i < values.size(); ++i) {
      auto& rows = changes.groups[i].rows;
      std::vector<ArrayData> columns = rows->column_data();
      columns.resize(schema.columns->fields().size());
      if (!columns[index] || values[i].rows() > 0) {
        columns[index] = values[i].column(rows->num_rows());
      }
      rows = arrow::RecordBatch::Make(schema.columns, rows->num_rows(), std::move(columns));
    }
  }
  drop_rejected(changes);
  return rescued;
}

}  // namespace streammill::land

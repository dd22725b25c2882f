#include "land/rows.h"

#include <arrow/array/array_primitive.h>
#include <arrow/array/util.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>

#include <algorithm>

#include "base/arrow_status.h"
#include "base/text.h"
#include "base/workers.h"
#include "codec/typed/conform.h"
#include "land/declared.h"
#include "schema/names.h"

namespace streammill::land {
namespace {

void drop_rejected(ChangeGroup& group, const Rejections& rejections) {
  std::vector<std::int64_t> rows;
  std::vector<MessageNumber> messages;
  for (std::size_t row = 0; row < group.messages.size(); ++row) {
    if (rejections.contains(group.messages[row])) continue;
    rows.push_back(static_cast<std::int64_t>(row));
    messages.push_back(group.messages[row]);
  }
  if (messages.size() == group.messages.size()) return;
  std::vector<ArrayData> columns;
  for (const ArrayData& column : group.rows->column_data())
    columns.push_back(gather({column}, rows));
  group.rows = arrow::RecordBatch::Make(group.rows->schema(), std::ssize(rows), std::move(columns));
  group.messages = std::move(messages);
  const auto is_rejected = [&](const auto& each) { return rejections.contains(each.first); };
  std::erase_if(group.unchanged, is_rejected);
  std::erase_if(group.patches, is_rejected);
}

Rejections declare(ChangeGroup& group, const arrow::Schema& declared) {
  arrow::FieldVector fields;
  arrow::ArrayVector columns;
  std::vector<int> wanted;
  for (int i = 0; i < group.rows->num_columns(); ++i) {
    if (is_metadata_column(group.rows->column_name(i))) {
      fields.push_back(group.rows->schema()->field(i));
      columns.push_back(group.rows->column(i));
    } else {
      wanted.push_back(i);
    }
  }
  const lake::Fitted fitted = lake::fit(*unwrap(group.rows->SelectColumns(wanted)),
                                        arrow::schema(declared.fields()), declared_fit);
  Rejections rejections;
  for (const lake::Misfit& misfit : fitted.misfits) {
    const MessageNumber message = group.messages[static_cast<std::size_t>(misfit.row)];
    if (misfit.kind != lake::Misfit::Kind::no_column && !keeps(group, message, misfit.path)) {
      rejections.try_emplace(message, misfit.reason);
    }
  }
  for (const auto& field : declared.fields()) fields.push_back(field->WithNullable(true));
  std::ranges::copy(fitted.rows->columns(), std::back_inserter(columns));
  group.rows = arrow::RecordBatch::Make(arrow::schema(fields), fitted.rows->num_rows(), columns);
  return rejections;
}

}  // namespace

bool keeps(const ChangeGroup& group, MessageNumber message, const std::string& column) {
  if (const auto set = group.patches.find(message); set != group.patches.end()) {
    return !is_metadata_column(column) && std::ranges::count(set->second, column) == 0;
  }
  const auto kept = group.unchanged.find(message);
  return kept != group.unchanged.end() && std::ranges::count(kept->second, column) > 0;
}

void drop_rejected(Changes& changes) {
  if (changes.rejections.empty()) return;
  for (ChangeGroup& group : changes.groups) drop_rejected(group, changes.rejections);
  std::erase_if(changes.groups, [](const ChangeGroup& group) { return group.messages.empty(); });
}

std::vector<std::shared_ptr<arrow::RecordBatch>> rows_to_put(std::span<const ChangeGroup> groups) {
  std::vector<std::shared_ptr<arrow::RecordBatch>> batches;
  for (const ChangeGroup& group : groups) {
    if (group.action == Action::put) batches.push_back(group.rows);
  }
  return batches;
}

std::shared_ptr<arrow::Table> as_table(const std::shared_ptr<arrow::Schema>& columns,
                                       lake::RowBatches batches) {
  return unwrap(arrow::Table::FromRecordBatches(columns, {batches.begin(), batches.end()}));
}

void apply_declared_types(Changes& changes, const arrow::Schema& declared, Call& call) {
  OrderedTasks<Rejections> tasks;
  for (ChangeGroup& group : changes.groups) {
    if (group.action != Action::put) continue;
    tasks.submit([&group, &declared] { return declare(group, declared); });
  }
  while (!tasks.empty()) changes.rejections.merge(tasks.take(call));
  drop_rejected(changes);
}

void reject_keyless(Changes& changes) {
  for (const ChangeGroup& group : changes.groups) {
    if (group.action == Action::truncate) continue;
    for (const std::string& name : changes.key) {
      const auto column = group.rows->GetColumnByName(name);
      if (column && column->null_count() == 0) continue;
      const std::string reason =
          fmt("it has no value for {}, which is in the table's key.{}", in_quotes(name),
              column ? "" : did_you_mean(name, group.rows->schema()->field_names()));
      for (std::size_t row = 0; row < group.messages.size(); ++row) {
        if (column && column->IsValid(static_cast<std::int64_t>(row))) continue;
        changes.rejections.try_emplace(group.messages[row], reason);
      }
    }
  }
  drop_rejected(changes);
}

void warn(Changes& changes, std::string warning) {
  if (std::ranges::find(changes.warnings, warning) != changes.warnings.end()) return;
  changes.warnings.push_back(std::move(warning));
}

ChangeGroup select_rows(const ChangeGroup& group, std::span<const std::uint32_t> rows) {
  if (rows.size() == group.messages.size()) return group;
  const auto places = std::make_shared<arrow::UInt32Array>(
      std::ssize(rows), arrow::Buffer::Wrap(rows.data(), rows.size()));
  ChangeGroup selected{.action = group.action,
                       .rows = unwrap(arrow::compute::Take(group.rows, places)).record_batch()};
  for (const std::uint32_t row : rows) selected.messages.push_back(group.messages[row]);
  return selected;
}

void set_column(ChangeGroup& group, const std::shared_ptr<arrow::Field>& field,
                const std::shared_ptr<arrow::ArrayData>& values) {
  const arrow::RecordBatch& rows = *group.rows;
  const int place = rows.schema()->GetFieldIndex(field->name());
  const auto column = arrow::MakeArray(values);
  group.rows = unwrap(place < 0 ? rows.AddColumn(rows.num_columns(), field, column)
                                : rows.SetColumn(place, field, column));
}

}  // namespace streammill::land

#include "land/keyed/kept_values.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/concatenate.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>

#include <algorithm>
#include <functional>
#include <set>
#include <utility>

#include "base/arrow_status.h"
#include "base/text.h"
#include "lake/fitting/members.h"
#include "lake/get.h"
#include "lake/values.h"
#include "land/json_values.h"
#include "schema/landed_names.h"
#include "schema/names.h"

namespace streammill::land {
namespace {

/// How far back a deleted row is looked for. Maintenance keeps this many snapshots.
constexpr int recent_snapshots = 100;

/// The columns that a put leaves as they are, by their places in the schema.
std::set<int> unchanged_columns(const ChangeGroup& group, MessageNumber message,
                                const lake::fitting::Members& columns) {
  // A dataset leaves out the fields that it does not declare.
  const auto places_of = [&](const std::vector<std::string>& names) {
    std::set<int> places;
    for (const std::string& name : names) {
      if (const auto place = columns.find(name)) places.insert(static_cast<int>(*place));
    }
    return places;
  };
  std::set<int> unchanged;
  if (const auto names = group.unchanged.find(message); names != group.unchanged.end())
    unchanged = places_of(names->second);
  if (const auto names = group.patches.find(message); names != group.patches.end()) {
    const std::set<int> changed = places_of(names->second);
    for (int place = 0; place < group.rows->num_columns(); ++place) {
      if (!changed.contains(place) && !is_metadata_column(group.rows->column_name(place)))
        unchanged.insert(place);
    }
  }
  return unchanged;
}

/// What a put leaves out, for a reason. Empty if it has its whole row.
std::string left_out(const ChangeGroup& group, MessageNumber message) {
  if (const auto names = group.unchanged.find(message); names != group.unchanged.end())
    return in_quotes(names->second.front());
  return group.patches.contains(message) ? "the other fields" : "";
}

/// The members of a row's _sm_rescued whose paths pass `is_wanted`, as JSON.
std::vector<std::string> rescued_in(const arrow::RecordBatch& rows, std::int64_t row,
                                    const std::function<bool(std::string_view)>& is_wanted) {
  const auto column = rows.GetColumnByName(std::string(meta::rescued));
  if (column->type_id() != arrow::Type::STRING || column->IsNull(row)) return {};
  const Value object =
      try_json(static_cast<const arrow::StringArray&>(*column).GetView(row)).value_or(Value());
  std::vector<std::string> members;
  for (std::int64_t at = 0; is_object(object) && at < object.size; ++at) {
    if (is_wanted(object.key(at).text))
      members.push_back(json_of(object.key(at)) + ':' + json_of(object.item(at)));
  }
  return members;
}

/// Whether a row of the table was written for a change that came after one that is yet to be.
bool is_later(const Stamp& stored, const Stamp& change) {
  return stored.partition != change.partition &&
         std::is_gt(order_across_partitions(stored, change));
}

}  // namespace

KeptValues::KeptValues(const WriteContext& context, Call& call)
    : context_(context), rescued_place_(context.schema->columns->GetFieldIndex(meta::rescued)) {
  find_puts();
  read_stored_rows(call);
  for (const auto& [number, put] : puts_) {
    if (put.state == Put::State::unseen) settle(number, call);
  }
}

bool KeptValues::rejects(ChangeNumber change) const {
  if (rejections_.empty()) return false;
  const auto put = puts_.find(change);
  return put != puts_.end() && put->second.state == Put::State::rejected;
}

std::shared_ptr<arrow::RecordBatch> KeptValues::fill(std::shared_ptr<arrow::RecordBatch> rows,
                                                     std::span<const ChangeNumber> changes) const {
  struct Column {
    arrow::ArrayVector parts;
    std::int64_t length = 0;
  };
  std::map<int, Column> columns;
  for (std::int64_t row = 0; row < rows->num_rows(); ++row) {
    const auto put = puts_.find(changes[static_cast<std::size_t>(row)]);
    if (put == puts_.end()) continue;
    for (const auto& [place, source] : put->second.sources) {
      Column& column = columns[place];
      if (column.length < row)
        column.parts.push_back(rows->column(place)->Slice(column.length, row - column.length));
      column.parts.push_back(
          source.batch->GetColumnByName(rows->column_name(place))->Slice(source.number, 1));
      column.length = row + 1;
    }
  }
  for (auto& [place, column] : columns) {
    column.parts.push_back(rows->column(place)->Slice(column.length));
    rows = unwrap(rows->SetColumn(place, rows->schema()->field(place),
                                  unwrap(arrow::Concatenate(column.parts))));
  }
  return rows;
}

void KeptValues::find_puts() {
  const ChangeList& list = *context_.list;
  const lake::fitting::Members columns(context_.schema->columns->fields());
  ChangeNumber former_key = no_change;
  for (ChangeNumber number = 0; number < list.changes.size(); ++number) {
    const Change& change = list.changes[number];
    if (change.action == Action::former_key) former_key = number;
    if (change.action != Action::put) continue;
    const ChangeGroup& group = list.groups[change.group];
    // It needs a row to follow even if the table has none of those columns yet.
    if (left_out(group, change.message).empty()) continue;
    Put& put = puts_[number];
    for (const int place : unchanged_columns(group, change.message, columns))
      put.sources.try_emplace(place);
    if (former_key != no_change && list.changes[former_key].message == change.message)
      put.former_key = former_key;
  }
}

void KeptValues::read_stored_rows(Call& call) {
  std::map<std::uint32_t, std::set<std::int64_t>> files;
  std::set<int> unchanged;
  const auto want = [&](ChangeNumber number) {
    if (const auto place = context_.live->find(context_.list->changes[number].key))
      files[place->file].insert(place->row);
  };
  for (const auto& [number, put] : puts_) {
    if (context_.chains->before(number) == no_change) want(number);
    if (put.former_key != no_change) want(put.former_key);
    for (const auto& source : put.sources) unchanged.insert(source.first);
  }

  if (rescued_place_ >= 0) unchanged.insert(rescued_place_);
  arrow::FieldVector fields = Stamps::fields_in(*context_.schema->columns);
  for (const int place : unchanged) fields.push_back(context_.schema->columns->field(place));
  const auto columns = arrow::schema(std::move(fields));
  for (const auto& [file, wanted] : files) {
    const std::vector<std::int64_t> positions(wanted.begin(), wanted.end());
    lake::FileReader reader(*context_.table, {.data = context_.live->file(file)}, columns, call);
    const auto batch = unwrap(reader.take(positions, call)->CombineChunksToBatch());
    for (std::int64_t row = 0; const std::int64_t position : positions) {
      stored_[{.file = file, .row = static_cast<std::uint32_t>(position)}] = {.batch = batch,
                                                                              .number = row++};
    }
  }
}

// Not recursive, as a former key may lead to the end of a chain as long as the batch.
void KeptValues::settle(ChangeNumber first, Call& call) {
  std::vector<ChangeNumber> waiting{first};
  while (!waiting.empty()) {
    call.check();
    const ChangeNumber number = waiting.back();
    puts_.at(number).state = Put::State::waiting;
    const Earlier earlier = earlier_of(number, call);
    const auto other = puts_.find(earlier.change);
    if (other != puts_.end() && other->second.state == Put::State::unseen) {
      waiting.push_back(earlier.change);
    } else {
      take_values(number, earlier);
      waiting.pop_back();
    }
  }
}

void KeptValues::take_values(ChangeNumber number, const Earlier& earlier) {
  const Change& change = context_.list->changes[number];
  Put& put = puts_.at(number);
  if (earlier.change == no_change && !earlier.stored) {
    put.state = Put::State::rejected;
    const ChangeGroup& group = context_.list->groups[change.group];
    rejections_[change.message] =
        fmt("the change leaves out {} as unchanged, but the table has no row of its key to keep "
            "the value from. Have Debezium snapshot the row, or set {}.",
            left_out(group, change.message),
            group.patches.contains(change.message) ? "capture.mode to change_streams_update_full"
                                                   : "the source table to REPLICA IDENTITY FULL");
    return;
  }
  put.state = Put::State::filled;
  for (auto& [place, source] : put.sources) source = value_in(earlier, place);
  if (rescued_place_ >= 0) keep_rescued(number, earlier);
}

KeptValues::Row KeptValues::value_in(const Earlier& earlier, int place) const {
  if (earlier.stored) return *earlier.stored;
  const auto other = puts_.find(earlier.change);
  if (other != puts_.end() && other->second.sources.contains(place))
    return other->second.sources.at(place);
  const Change& change = context_.list->changes[earlier.change];
  return {.batch = context_.list->groups[change.group].rows, .number = change.row};
}

/// An unchanged value that did not fit its column is in _sm_rescued, and stays there.
void KeptValues::keep_rescued(ChangeNumber number, const Earlier& earlier) {
  const arrow::Schema& columns = *context_.schema->columns;
  Put& put = puts_.at(number);
  const Row before = value_in(earlier, rescued_place_);
  auto members = rescued_in(*before.batch, before.number, [&](std::string_view path) {
    return std::ranges::any_of(put.sources, [&](const auto& source) {
      const std::string_view name = lake::fitting::source_name(*columns.field(source.first));
      return path.starts_with(name) && (path == name || path[name.size()] == '.');
    });
  });
  if (members.empty()) return;
  const Change& change = context_.list->changes[number];
  std::ranges::move(rescued_in(*context_.list->groups[change.group].rows, change.row,
                               [](std::string_view) { return true; }),
                    std::back_inserter(members));
  const auto text = lake::repeated(fmt("{{{}}}", join(members, ",")), arrow::utf8(), 1);
  put.sources[rescued_place_] = {
      .batch = arrow::RecordBatch::Make(arrow::schema({columns.field(rescued_place_)}), 1, {text})};
}

bool KeptValues::can_follow(ChangeNumber change) const {
  if (context_.list->changes[change].action != Action::put) return false;
  const auto put = puts_.find(change);
  // To follow one that is waiting would close a circle.
  return put == puts_.end() || put->second.state == Put::State::unseen ||
         put->second.state == Put::State::filled;
}

KeptValues::Earlier KeptValues::earlier_of(ChangeNumber number, Call& call) const {
  const ChangeNumber before = context_.chains->before(number);
  if (before == no_change) {
    if (auto row = stored_row(context_.list->changes[number].key))
      return {.stored = std::move(row)};
  } else if (can_follow(before)) {
    return {.change = before};
  }
  return puts_.at(number).former_key == no_change ? Earlier{} : under_former_key(number, call);
}

// The former key may be in another partition, where it may have been given to another row since.
KeptValues::Earlier KeptValues::under_former_key(ChangeNumber number, Call& call) const {
  const ChangeList& list = *context_.list;
  const Change& former = list.changes[puts_.at(number).former_key];
  const Stamp stamp = list.stamp_of(list.changes[number]);

  for (ChangeNumber at = context_.chains->last_of(former.key); at != no_change;
       at = context_.chains->before(at)) {
    const Stamp other = list.stamp_of(list.changes[at]);
    const bool is_earlier =
        other.partition == stamp.partition ? at < number : !is_later(other, stamp);
    if (is_earlier && can_follow(at)) return {.change = at};
  }
  std::optional<Row> row = stored_row(former.key);
  if (row && !is_later(Stamps(*row->batch)[row->number], stamp)) return {.stored = std::move(row)};
  return {.stored = deleted_row(former, stamp, call)};
}

std::optional<KeptValues::Row> KeptValues::stored_row(const KeyHash& key) const {
  const std::optional<RowPlace> place = context_.live->find(key);
  if (!place) return std::nullopt;
  const Row& row = stored_.at(*place);
  const Truncates& truncates = *context_.truncates;
  if (truncates.any() && !truncates.spare(Stamps(*row.batch)[row.number])) return std::nullopt;
  return row;
}

std::optional<KeptValues::Row> KeptValues::deleted_row(const Change& key, const Stamp& until,
                                                       Call& call) const {
  const auto wanted = context_.key->of(*context_.list->groups[key.group].rows)->Slice(key.row, 1);
  const lake::Metadata& metadata = context_.table->metadata();
  const lake::Snapshot* snapshot = metadata.head();
  for (int left = recent_snapshots; left > 0 && snapshot != nullptr && snapshot->parent; --left) {
    const bool deleted = !deletes_no_row(*snapshot);
    snapshot = metadata.snapshot(*snapshot->parent);
    if (snapshot == nullptr || !deleted) continue;
    try {
      auto row = lake::find_row(*context_.table, snapshot, *context_.schema, *wanted, call);
      if (row && !is_later(Stamps(*row)[0], until)) return Row{.batch = std::move(row)};
    } catch (const lake::MissingFile&) {
      break;  // Someone has expired the snapshot since the table was loaded.
    }
  }
  return std::nullopt;
}

}  // namespace streammill::land

#include "land/debezium/collector.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/text.h"
#include "codec/json/parser.h"
#include "codec/record/exact.h"
#include "lake/restored_json.h"
#include "land/debezium/payloads.h"
#include "land/row_decoder.h"
#include "schema/landed_names.h"

namespace streammill::land::debezium {
namespace {

bool is_typed(const Cell& cell) { return cell.type != nullptr; }

std::string column_name(std::string_view name) {
  return distinct_names({std::string(name)}, {.avoid_metadata = true}).front();
}

const std::shared_ptr<arrow::Field>& source_position_field() {
  static const auto field = arrow::field(std::string(meta::source_position), arrow::int64());
  return field;
}

}  // namespace

struct Collector::Bucket {
  struct Typed {
    std::string name;
    const ConnectType* type = nullptr;
    record::Column column;
  };

  Bucket(const Row& row, const Budget& budget)
      : group{.action = row.action},
        inferred(json::Fields::top_level(budget, nullptr)),
        source_positions(*source_position_field(), budget) {
    for (const Cell& cell : row.cells | std::views::filter(is_typed)) {
      typed.push_back({.name = std::string(cell.name),
                       .type = cell.type,
                       .column = record::Column(*cell.type->field(""), budget)});
    }
  }

  [[nodiscard]] bool suits(const Row& row) const {
    return row.action == group.action &&
           std::ranges::equal(typed, row.cells | std::views::filter(is_typed),
                              [](const Typed& own, const Cell& cell) {
                                return own.type == cell.type && own.name == cell.name;
                              });
  }

  /// After the last row, where the next attempt replaces it unless the row is counted.
  void set_typed(const Row& row) {
    auto own = typed.begin();
    for (const Cell& cell : row.cells | std::views::filter(is_typed)) {
      record::Column& column = (own++)->column;
      record::within(cell.name, [&] { put(*cell.type, cell.value, column, messages.size()); });
    }
  }

  ChangeGroup group;
  std::vector<Message> messages;
  std::vector<Typed> typed;
  std::unique_ptr<json::Fields> inferred;
  record::Column source_positions;
};

Collector::Collector(const PipelineSpec& spec, Budget budget)
    : spec_(&spec),
      budget_(std::move(budget)),
      parser_(std::make_unique<json::Parser>()),
      json_(budget_) {}

Collector::~Collector() = default;

void Collector::add(MessageNumber number, const Message& message, Change change) {
  std::vector<Bucket*> chosen;
  for (Row& row : change.rows) {
    choose_cells(row);
    chosen.push_back(&bucket_for(row));
    chosen.back()->set_typed(row);
  }
  // Only a put has inferred cells. They go last, as they cannot be taken back.
  for (std::size_t i = 0; i < chosen.size(); ++i) set_inferred(*chosen[i], change.rows[i]);
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    Bucket& bucket = *chosen[i];
    if (change.source_position) {
      bucket.source_positions.put(bucket.messages.size(), *change.source_position);
    }
    bucket.messages.push_back(message);
    bucket.group.messages.push_back(number);
    if (bucket.group.action != Action::put) continue;
    for (const std::string& name : change.unchanged) {
      if (spec_->columns && spec_->columns->GetFieldIndex(name) < 0) continue;
      bucket.group.unchanged[number].push_back(column_name(name));
    }
    if (!change.is_patch) continue;
    std::vector<std::string>& names = bucket.group.patches[number];
    for (const Cell& cell : change.rows[i].cells) names.push_back(column_name(cell.name));
  }
}

void Collector::choose_cells(Row& row) const {
  const arrow::Schema* declared = spec_->columns.get();
  if (row.action == Action::put) {
    std::erase_if(row.cells, [&](const Cell& cell) {
      return declared != nullptr ? declared->GetFieldIndex(cell.name) < 0
                                 : !spec_->decode.wants_field(cell.name);
    });
  }
  if (row.cells.size() > max_columns) {
    throw Unusable(fmt("its row has more than {} columns", with_commas(max_columns)));
  }
  for (Cell& cell : row.cells) {
    if (is_typed(cell)) {
      record::within(cell.name, [&] { cell.type = holder_of(*cell.type, cell.value); });
    } else if (row.action != Action::put ||
               (declared != nullptr &&
                lake::needs_exact_json(*declared->GetFieldByName(cell.name)))) {
      // The table has a type for it, which inference could only make it miss.
      cell.type = &ConnectType::json_text();
    }
  }
}

Collector::Bucket& Collector::bucket_for(const Row& row) {
  for (const auto& bucket : std::views::reverse(buckets_)) {
    if (bucket->suits(row)) return *bucket;
  }
  return *buckets_.emplace_back(std::make_unique<Bucket>(row, budget_));
}

void Collector::set_inferred(Bucket& bucket, const Row& row) {
  json_.truncate(0);
  for (const Cell& cell : row.cells) {
    if (is_typed(cell)) continue;
    json_.push(json_.size() == 0 ? '{' : ',');
    record::within(cell.name, [&] {
      append_json({.kind = Value::Kind::text, .text = cell.name}, json_);
      json_.push(':');
      append_json(cell.value, json_);
    });
  }
  if (json_.size() == 0) return;
  json_.push('}');
  const std::size_t size = json_.size();
  json_.fill(Message::padding, '\0');
  const auto parsed = parser_->parse_padded(json_.view().substr(0, size));
  if (parsed.error() != simdjson::SUCCESS) throw Unusable(json::explain(parsed.error()));
  if (!bucket.inferred->set(bucket.messages.size(), parsed.value_unsafe())) {
    throw_too_many_columns();
  }
}

std::vector<Draft> Collector::finish(const PageSchemas& schemas) {
  // Only the metadata is wanted of the messages, so their values are left as they are.
  DecodeOptions options = spec_->decode;
  options.format = Format::bytes;
  std::vector<Draft> drafts;
  for (const auto& bucket : buckets_) {
    const std::size_t rows = bucket->messages.size();
    if (rows == 0) continue;
    Draft draft{.group = std::move(bucket->group),
                .chunk = Chunk::decode(spec_->topic, bucket->messages, options, schemas, budget_),
                .source_positions = bucket->source_positions.finish(rows)};
    Findings& findings = draft.chunk.findings;
    findings.tombstones = 0;
    findings.binary_keys += std::exchange(findings.key_failures, 0);
    findings.payload = bucket->inferred->shape();
    draft.chunk.payload = std::move(bucket->inferred);
    draft.chunk.values = nullptr;
    for (Bucket::Typed& typed : bucket->typed) {
      draft.typed_fields.push_back(typed.type->field(column_name(typed.name)));
      typed.column.truncate(rows);
      draft.typed_columns.push_back(typed.column.finish(rows));
    }
    drafts.push_back(std::move(draft));
  }
  return drafts;
}

ChangeGroup Draft::finish(const Layout& layout) && {
  const std::shared_ptr<arrow::RecordBatch> inferred = layout.finish(std::move(chunk));
  arrow::FieldVector fields = inferred->schema()->fields();
  std::vector<ArrayData> columns = inferred->column_data();
  const auto place_of = [&fields](std::string_view name) {
    return std::ranges::find(fields, name, &arrow::Field::name) - fields.begin();
  };
  const auto insert = [&](std::ptrdiff_t place, const auto& field, const ArrayData& column) {
    fields.insert(fields.begin() + place, field);
    columns.insert(columns.begin() + place, column);
  };
  insert(place_of(meta::headers) + 1, source_position_field(), source_positions);
  const std::ptrdiff_t occasional = std::ranges::count_if(fields, [](const auto& field) {
    return field->name() == meta::key_bytes || field->name() == meta::headers_bytes;
  });
  for (std::size_t i = 0; i < typed_fields.size(); ++i) {
    if (const auto place = place_of(typed_fields[i]->name()); place < std::ssize(fields)) {
      fields[static_cast<std::size_t>(place)] = typed_fields[i];
      columns[static_cast<std::size_t>(place)] = typed_columns[i];
    } else {
      insert(std::ssize(fields) - occasional, typed_fields[i], typed_columns[i]);
    }
  }
  group.rows = arrow::RecordBatch::Make(arrow::schema(fields), inferred->num_rows(), columns);
  return std::move(group);
}

}  // namespace streammill::land::debezium

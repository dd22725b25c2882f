#include "read/filter.h"

#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>

#include <algorithm>
#include <utility>

#include "base/arrow_status.h"
#include "base/text.h"
#include "codec/typed/caveats.h"
#include "read/chunks.h"
#include "sql/outline.h"

namespace streammill {
namespace {

constexpr std::string_view row_column = "_sm_ row";

bool has_column(const arrow::Schema& schema, const std::string& name) {
  return std::ranges::any_of(schema.fields(), [wanted = lower_case(name)](const auto& field) {
    return lower_case(field->name()) == wanted;
  });
}

std::shared_ptr<arrow::Array> row_numbers(std::size_t rows, const Budget& budget) {
  Bytes numbers(budget);
  numbers.reserve(rows * sizeof(std::int32_t));
  for (std::size_t row = 0; row < rows; ++row) numbers.push(static_cast<std::int32_t>(row));
  return std::make_shared<arrow::Int32Array>(rows, numbers.to_arrow());
}

/// A condition may use fields that the rows leave out.
DecodeOptions for_condition(DecodeOptions options, QueryNames names) {
  options.columns.reset();
  options.query = std::move(names);
  return options;
}

class Filtered final : public Source {
 public:
  Filtered(std::unique_ptr<Source> source, Filter& filter, const std::string& topic,
           std::int64_t limit, Cursor* cursor, const Budget& budget, Call& call)
      : source_(std::move(source)),
        chunks_(*source_, topic, filter.decode_options(), budget, true),
        filter_(&filter),
        remaining_(limit),
        cursor_(cursor),
        builder_(budget),
        call_(&call) {}

  MessageBatch next() override {
    while (remaining_ > 0 && !page_.full()) {
      std::optional<Decoded> decoded = chunks_.next(*call_);
      if (!decoded) break;
      keep(decoded->messages.messages, filter_->matches(std::move(decoded->chunk), *call_));
    }
    return std::exchange(page_, {}).batch;
  }

  void give_up() override { source_->give_up(); }
  [[nodiscard]] std::string warning() const override { return source_->warning(); }

 private:
  void keep(std::span<const Message> messages, std::vector<std::size_t> rows) {
    const bool enough = std::ssize(rows) >= remaining_;
    if (enough) rows.resize(static_cast<std::size_t>(remaining_));
    remaining_ -= std::ssize(rows);
    if (cursor_ != nullptr) cursor_->used(enough ? messages.first(rows.back() + 1) : messages);
    MessageBatch matched;
    for (const std::size_t row : rows) matched.messages.push_back(messages[row]);
    // A copy, or each match would keep its neighbours' block alive.
    matched = builder_.copy(matched);
    page_.batch.share_blocks_of(matched);
    for (const Message& message : matched.messages) page_.add(message);
  }

  std::unique_ptr<Source> source_;
  Chunks chunks_;
  Filter* filter_;
  std::int64_t remaining_;
  Cursor* cursor_;
  BatchBuilder builder_;
  Call* call_;
  Page page_;
};

}  // namespace

std::shared_ptr<arrow::Schema> with_null_columns(std::shared_ptr<arrow::Schema> schema,
                                                 const QueryNames& names) {
  for (const std::string& name : names.columns) {
    if (has_column(*schema, name)) continue;
    schema = unwrap(schema->AddField(schema->num_fields(), arrow::field(name, arrow::null())));
  }
  return schema;
}

std::shared_ptr<arrow::RecordBatch> with_null_columns(
    const arrow::RecordBatch& batch, const std::shared_ptr<arrow::Schema>& schema) {
  std::vector<ArrayData> columns = batch.column_data();
  columns.resize(static_cast<std::size_t>(schema->num_fields()),
                 null_array(arrow::null(), static_cast<std::size_t>(batch.num_rows())));
  return arrow::RecordBatch::Make(schema, batch.num_rows(), std::move(columns));
}

Filter::Filter(const std::string& condition, const DecodeOptions& decode, const Budget& budget,
               Call& call)
    : database_(budget),
      budget_(budget),
      // On a line of its own, so that an error points into what the user wrote.
      query_(fmt("SELECT {} FROM messages WHERE\n{}", sql::identifier(row_column),
                 sql::parenthesised(condition))),
      options_(for_condition(decode, sql::outline_condition(database_, condition, call).names)) {}

void Filter::learn(const Findings& findings) {
  const Findings before = types_;
  types_.include({.payload = findings.payload, .schemas = findings.schemas});
  if (types_.payload == before.payload && types_.schemas == before.schemas) return;
  const std::optional<Layout> earlier = std::exchange(layout_, std::nullopt);
  if (tested_.rows == 0) return;
  const bool holds = types_.schemas.empty()
                         ? options_.declared || only_fills_in(before.payload, types_.payload)
                         : earlier && Layout(types_, options_).agrees_with(*earlier);
  if (!holds) throw TypesWidened();
}

Findings Filter::schemas_seen() const {
  Findings seen;
  for (const SchemaFindings& found : types_.schemas)
    seen.schemas.push_back({.schema = found.schema});
  return seen;
}

void Filter::restart() { tested_ = {}; }

void Filter::prepare(Call& call) {
  const Layout layout(types_, options_);
  schema_ = with_null_columns(layout.schema(), *options_.query);
  if (options_.declared && schema_ != layout.schema()) {
    throw sql::QueryError(fmt("where uses {}, which schema leaves out. Add it there.",
                              in_quotes(schema_->fields().back()->name())),
                          false);
  }
  const auto numbered =
      unwrap(schema_->AddField(0, arrow::field(std::string(row_column), arrow::int32())));
  const auto open = [this] { return [this] { return std::exchange(page_, nullptr); }; };
  const auto warn = [this](const std::string& warning) { inexact_.insert(warning); };
  database_.set_table("messages", {.schema = numbered, .open = open, .warn = warn}, call);
  layout_ = layout;
}

std::vector<std::size_t> Filter::matches(Chunk chunk, Call& call) {
  learn(chunk.findings);
  tested_.include(chunk.findings);
  if (!layout_) prepare(call);
  const auto numbers = row_numbers(chunk.rows(), budget_);
  page_ = unwrap(with_null_columns(*layout_->finish(std::move(chunk)), schema_)
                     ->AddColumn(0, std::string(row_column), numbers));
  std::shared_ptr<arrow::Table> matched;
  try {
    matched = database_.run(query_, call);
  } catch (const sql::QueryError& error) {
    throw sql::QueryError(std::string(trim(fmt("{}\n{}", error.what(), layout_->mixed_fields()))),
                          error.depends_on_types());
  }
  std::vector<std::size_t> rows;
  for (const auto& array : matched->column(0)->chunks()) {
    const auto* first = static_cast<const arrow::Int32Array&>(*array).raw_values();
    rows.insert(rows.end(), first, first + array->length());
  }
  std::ranges::sort(rows);
  return rows;
}

std::vector<std::string> Filter::warnings() const {
  std::vector<std::string> warnings;
  if (!layout_ || tested_.rows == 0) return warnings;
  const QueryNames& names = *options_.query;
  for (const std::string& name : names.columns) {
    if (!has_column(*layout_->schema(), name)) warnings.push_back(tested_.absent_field(name));
  }
  warnings.push_back(layout_->mixed_fields());
  std::ranges::move(schema_caveats(tested_, options_), std::back_inserter(warnings));
  warnings.insert(warnings.end(), inexact_.begin(), inexact_.end());
  if (tested_.failures > 0 && !names.names(meta::error) && !names.names(meta::value)) {
    warnings.push_back(fmt(
        "Of {} searched, {} could not be decoded, so where saw only nulls in their fields (the "
        "first is at {}).",
        counted(tested_.rows, "message"), with_commas(tested_.failures), tested_.first_failure));
  }
  return warnings;
}

std::unique_ptr<Source> filtered(std::unique_ptr<Source> source, Filter& filter,
                                 const std::string& topic, std::int64_t limit, Cursor* cursor,
                                 const Budget& budget, Call& call) {
  return std::make_unique<Filtered>(std::move(source), filter, topic, limit, cursor, budget, call);
}

}  // namespace streammill

#include "assistant/excerpt.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>

#include "base/arrow_status.h"
#include "base/bytes.h"
#include "base/json.h"
#include "base/text.h"
#include "base/utf8.h"
#include "codec/json/encoder.h"
#include "watch/analysis.h"

namespace streammill::assistant {
namespace {

constexpr std::size_t most_value_bytes = 1000;
constexpr std::size_t most_notice_bytes = 2000;
constexpr std::size_t most_notices = 12;
constexpr std::size_t most_list_bytes = 16 * kibibyte;
constexpr std::size_t most_row_bytes = 32 * kibibyte;

class RowWriter {
 public:
  RowWriter(const arrow::RecordBatch& batch, std::size_t columns) : batch_(&batch) {
    for (int i = 0; std::cmp_less(i, columns); ++i) {
      encoders_.push_back(JsonEncoder::of_column(*batch.schema()->field(i), batch.column(i)));
    }
  }

  /// Adds to `long_values` those that it shortens.
  std::string row(std::int64_t row, std::int64_t& long_values) const {
    std::vector<std::string> cells;
    for (int i = 0; std::cmp_less(i, encoders_.size()); ++i) {
      Bytes cell = Bytes::unlimited();
      encoders_[i]->append_json(row, cell);
      // JSON has no NaN.
      const bool is_nan = cell.view() == "null" && batch_->column(i)->IsValid(row) &&
                          arrow::is_floating(batch_->column(i)->type_id());
      if (cell.view().size() <= most_value_bytes && !is_nan) {
        cells.emplace_back(cell.view());
        continue;
      }
      cell.truncate(0);
      encoders_[i]->append_text(row, cell);
      long_values += cell.view().size() > most_value_bytes ? 1 : 0;
      cells.push_back(json_text_of(Json(shortened(cell.view(), most_value_bytes))));
    }
    return fmt("[{}]", join(cells, ","));
  }

 private:
  const arrow::RecordBatch* batch_;
  std::vector<std::unique_ptr<JsonEncoder>> encoders_;
};

/// The keys of a nested object may be data, as when they are users' names.
std::string without_members(const std::string& type) {
  const std::size_t open = type.find('(');
  if (!type.starts_with("STRUCT(") && !type.starts_with("MAP(")) return type;
  return type.substr(0, open) + type.substr(type.rfind(')') + 1);
}

}  // namespace

void Excerpt::notice(std::string_view sentence) {
  if (sentence.empty() || notices_.size() > most_notices) return;
  notices_.push_back(notices_.size() == most_notices ? "There are more notices than these."
                                                     : shortened(sentence, most_notice_bytes));
}

void Excerpt::cut(std::string_view sentence) {
  truncated_ = true;
  notices_.emplace(notices_.begin(), sentence);
}

void Excerpt::list(const std::string& name, const Json& items, std::string_view remedy) {
  Json& kept = facts_[name] = Json::array();
  std::size_t bytes = 0;
  for (const Json& item : items) {
    bytes += json_text_of(item).size() + 1;
    if (bytes > most_list_bytes) break;
    kept.push_back(item);
  }
  if (kept.size() == items.size()) return;
  cut(fmt("These are the first {} of {} {}. {}", kept.size(), items.size(), name, remedy));
}

void Excerpt::columns(const arrow::Schema& schema, Nesting nesting) {
  Json described = watch::describe_columns(schema);
  bool is_long = false;
  for (Json& column : described) {
    if (nesting == Nesting::hidden) column["type"] = without_members(column["type"]);
    for (Json& part : column) {
      const std::string whole = part;
      is_long = is_long || whole.size() > most_value_bytes;
      part = shortened(whole, most_value_bytes);
    }
  }
  if (is_long) cut("A column's name or type that ends in … is longer than shown.");
  list("columns", described, "Select the others by name.");
}

void Excerpt::rows(const arrow::Table& table) {
  columns(*table.schema());
  std::vector<std::string> kept;
  std::size_t bytes = 0;
  std::int64_t long_values = 0;
  arrow::TableBatchReader batches(table);
  while (const auto batch = unwrap(batches.Next())) {
    const RowWriter writer(*batch, facts_["columns"].size());
    for (std::int64_t at = 0; at < batch->num_rows() && bytes <= most_row_bytes; ++at) {
      std::int64_t in_row = 0;
      std::string row = writer.row(at, in_row);
      bytes += row.size() + 1;
      if (bytes > most_row_bytes) break;
      long_values += in_row;
      kept.push_back(std::move(row));
    }
  }
  if (std::ssize(kept) < table.num_rows()) {
    cut(fmt("Only the first {} fit in {}. Ask for fewer rows or columns.",
            counted(std::ssize(kept), "row"), format_bytes(most_row_bytes)));
  }
  if (long_values > 0) {
    cut(fmt("Shortened to {} bytes of text that ends in …: {}.", most_value_bytes,
            counted(long_values, "value")));
  }
  rows_ = fmt("[{}]", join(kept, ","));
}

std::string Excerpt::text() const {
  Json head{{"truncated", truncated_}, {"notices", notices_}};
  head.update(facts_);
  std::string text = json_text_of(head);
  if (!rows_.empty()) text.insert(text.size() - 1, ",\"rows\":" + rows_);
  return text;
}

}  // namespace streammill::assistant

#include "server/routes/results.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>

#include <charconv>
#include <cmath>

#include "base/arrow_status.h"
#include "codec/json/encoder.h"
#include "codec/json/forms.h"
#include "server/route.h"
#include "watch/analysis.h"

namespace streammill::server {
namespace {

/// Writes the cells of one column.
class Cells {
 public:
  Cells(const arrow::Field& field, const std::shared_ptr<arrow::Array>& column)
      : encoder_(JsonEncoder::of_column(field, column)),
        column_(column),
        is_float_(arrow::is_floating(field.type()->id())) {
    const auto* decimal = dynamic_cast<const arrow::DecimalType*>(field.type().get());
    has_places_ = decimal != nullptr && decimal->scale() > 0;
  }

  void append(std::int64_t row, std::string& out) {
    cell_.truncate(0);
    encoder_->append_json(row, cell_);
    const std::string_view json = cell_.view();
    if (is_float_) {
      out += json == "null" && column_->IsValid(row) ? "\"NaN\"" : json;
    } else if (json.starts_with('"') || json == "null") {
      out += json;
    } else {
      append_exactly(json, out);
    }
  }

 private:
  /// Goes by the text, so that it reaches nested values and JSON text alike.
  void append_exactly(std::string_view json, std::string& out) {
    while (!json.empty()) {
      std::size_t size = json.find_first_of("\"-0123456789");
      bool quoted = false;
      if (size == 0 && json.front() == '"') {
        for (size = 1; json.at(size) != '"';) size += json[size] == '\\' ? 2 : 1;
        ++size;
      } else if (size == 0) {
        size = json.find_first_not_of("-+.eE0123456789");
        quoted = has_places_ || !survives(json.substr(0, size));
      }
      const std::string_view piece = json.substr(0, size);
      if (quoted) out += '"';
      out += piece;
      if (quoted) out += '"';
      json.remove_prefix(piece.size());
    }
  }

  /// Whether a double has these very digits.
  bool survives(std::string_view number) {
    constexpr double first_unsafe_integer = 9'007'199'254'740'992;
    double value = 0;
    const char* begin = std::to_address(number.begin());
    if (std::from_chars(begin, std::to_address(number.end()), value).ec != std::errc{}) {
      return false;
    }
    if (number.find_first_of(".eE") == std::string_view::npos) {
      return std::abs(value) < first_unsafe_integer;
    }
    digits_.truncate(0);
    forms::append_float(value, digits_);
    return digits_.view() == number;
  }

  std::unique_ptr<JsonEncoder> encoder_;
  std::shared_ptr<arrow::Array> column_;
  bool is_float_;
  bool has_places_ = false;
  Bytes cell_ = Bytes::unlimited();
  Bytes digits_ = Bytes::unlimited();
};

void append_rows(const arrow::Table& table, std::string& out) {
  out += '[';
  arrow::TableBatchReader batches(table);
  while (const auto batch = unwrap(batches.Next())) {
    std::vector<Cells> columns;
    columns.reserve(batch->columns().size());
    for (int i = 0; i < batch->num_columns(); ++i) {
      columns.emplace_back(*batch->schema()->field(i), batch->column(i));
    }
    for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
      out += out.back() == '[' ? "[" : ",[";
      for (Cells& cells : columns) {
        if (&cells != columns.data()) out += ',';
        cells.append(row, out);
      }
      out += ']';
    }
  }
  out += ']';
}

}  // namespace

std::string result_text(const arrow::Table* table, const Json& rest) {
  Json head = rest;
  head["columns"] = table != nullptr ? watch::describe_columns(*table->schema()) : Json();
  std::string text = Reply(head).body;
  text.back() = ',';
  text += "\"rows\":";
  if (table != nullptr) {
    append_rows(*table, text);
  } else {
    text += "null";
  }
  text += '}';
  return text;
}

Schema column_schema() {
  return Schema::object({{"name", Schema::text()}, {"type", Schema::text()}}).named("Column");
}

Schema result_schema() {
  return Schema::object(
             {{"columns", Schema::list(column_schema()).nullable()},
              {"rows", Schema::list(Schema::list(Schema::anything()))
                           .nullable()
                           .about("A value for each column. Decimals, and integers from 2^53 on, "
                                  "are strings. Null while a topic of the query is cold.")},
              {"truncated", Schema::boolean().about("There are more rows than these.")},
              {"warnings", Schema::list(Schema::text())}})
      .named("Result");
}

Schema sql_schema() { return Schema::text().about("One SELECT, in DuckDB's SQL."); }

}  // namespace streammill::server

#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/command.h"
#include "cli/output/output_file.h"
#include "cli/output/table_writer.h"

namespace streammill::cli {

enum class OutputFormat : std::uint8_t { table, jsonl, json, csv, parquet };

/// The format that a file's extension stands for.
std::optional<OutputFormat> format_of_file(std::string_view name);

Option output_format_option();

/// `options`, then --output, --file and --raw-csv.
std::vector<Option> with_output_options(std::vector<Option> options);

/// Where a command's one result goes, as those options ask. Make it before the work, so that a
/// mistake in them costs nothing.
class Output {
 public:
  explicit Output(const Invocation& invocation);

  [[nodiscard]] OutputFormat format() const { return format_; }

  /// Each of these writes the whole result.
  void write(const arrow::Table& table);
  /// Then gives the warning, if there is one, even where the reader of a pipe has gone.
  void write_and_warn(const arrow::Table& table, std::string_view warning);
  /// The same for rows that are messages.
  void write_messages(const arrow::Table& table, std::string_view warning);
  /// Holds one batch at a time. If `batches` fails, a file is not made.
  void write(arrow::RecordBatchReader& batches);
  /// `rows` is a list of flat objects. `columns` come first, and are there even without rows.
  void write(const nlohmann::ordered_json& rows, const std::vector<std::string>& columns);
  /// One JSON value on one line, for a result that is no table.
  void write_json(const nlohmann::ordered_json& value);

  /// A line for people, such as one above a table.
  void write_sentence(std::string_view text);

 private:
  std::unique_ptr<TableWriter> make_writer(const std::shared_ptr<arrow::Schema>& schema);
  void send(std::string_view bytes);
  [[nodiscard]] int descriptor() const;

  OutputFormat format_ = OutputFormat::table;
  bool raw_csv_;
  Call call_;
  std::optional<OutputFile> file_;
};

}  // namespace streammill::cli

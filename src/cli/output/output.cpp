#include "cli/output/output.h"

#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <unistd.h>

#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/arrow_status.h"
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/output/json_rows.h"
#include "codec/json/scanner.h"
#include "schema/names.h"

namespace streammill::cli {
namespace {

constexpr std::array<std::pair<std::string_view, OutputFormat>, 6> format_names{{
    {"table", OutputFormat::table},
    {"jsonl", OutputFormat::jsonl},
    {"ndjson", OutputFormat::jsonl},
    {"json", OutputFormat::json},
    {"csv", OutputFormat::csv},
    {"parquet", OutputFormat::parquet},
}};
constexpr std::string_view format_list = "table, jsonl, json, csv or parquet";

[[noreturn]] void refuse(const std::string& message) {
  throw Error(ErrorCode::invalid_argument, message);
}

std::optional<OutputFormat> format_named(std::string_view name) {
  for (const auto& [known, format] : format_names) {
    if (lower_case(name) == known) return format;
  }
  return std::nullopt;
}

OutputFormat choose_format(const std::optional<std::string>& name,
                           const std::optional<std::string>& file) {
  const auto by_extension = file ? format_of_file(*file) : std::nullopt;
  if (name) {
    const auto format = format_named(*name);
    if (!format) {
      refuse(fmt("--output takes {}, not {}.{}", format_list, in_quotes(*name),
                 format_of_file(*name) ? " To name a file, use --file." : ""));
    }
    return *format;
  }
  if (file && !by_extension) {
    refuse(
        fmt("cannot tell a format from the name {}. End it in .jsonl, .json, .csv or .parquet, "
            "or add --output.",
            in_quotes(*file)));
  }
  return by_extension.value_or(is_terminal(STDOUT_FILENO) ? OutputFormat::table
                                                          : OutputFormat::jsonl);
}

/// As text, bytes are base64. Only the column's name can then tell a reader to decode them.
std::shared_ptr<arrow::Table> with_bytes_named(const arrow::Table& table) {
  std::vector<std::string> names;
  for (const auto& field : table.schema()->fields()) {
    const bool either = field->name() == meta::key || field->name() == meta::value;
    const bool is_bytes = either && field->type()->id() == arrow::Type::BINARY;
    names.push_back(is_bytes ? field->name() + "_bytes" : field->name());
  }
  return unwrap(table.RenameColumns(names));
}

}  // namespace

std::optional<OutputFormat> format_of_file(std::string_view name) {
  const std::size_t dot = name.rfind('.');
  return dot == std::string_view::npos ? std::nullopt : format_named(name.substr(dot + 1));
}

Option output_format_option() {
  return {.name = "--output",
          .value = "table|jsonl|json|csv|parquet",
          .help = "Default: table on a terminal, jsonl in a pipe",
          .alias = "-o"};
}

std::vector<Option> with_output_options(std::vector<Option> options) {
  options.push_back(output_format_option());
  options.push_back({.name = "--file",
                     .value = "PATH",
                     .help = "Write to a file, whole or not at all, in its extension's format"});
  options.push_back({.name = "--raw-csv",
                     .help = "Leave formulas and control characters in CSV cells as they are"});
  return options;
}

Output::Output(const Invocation& invocation)
    : raw_csv_(invocation.offers("--raw-csv") && invocation.has("--raw-csv")),
      call_({.stop = invocation.stop()}) {
  auto file = invocation.offers("--file") ? invocation.value("--file") : std::nullopt;
  if (file == "-") file.reset();
  format_ = choose_format(invocation.value("--output"), file);
  if (file) file_.emplace(*file, invocation.stop());
  if (format_ == OutputFormat::parquet && is_terminal(descriptor())) {
    refuse("Parquet is binary, and would garble this terminal. Add --file NAME.parquet.");
  }
}

void Output::write(const arrow::Table& table) {
  arrow::TableBatchReader batches(table);
  write(batches);
}

void Output::write_and_warn(const arrow::Table& table, std::string_view warning) {
  try {
    write(table);
  } catch (const ClosedPipe&) {
    warn(warning);
    throw;
  }
  warn(warning);
}

void Output::write_messages(const arrow::Table& table, std::string_view warning) {
  write_and_warn(format_ == OutputFormat::parquet ? table : *with_bytes_named(table), warning);
}

void Output::write(arrow::RecordBatchReader& batches) {
  make_writer(batches.schema())->write_all(batches);
  if (file_) file_->commit();
}

void Output::write(const nlohmann::ordered_json& rows, const std::vector<std::string>& columns) {
  write(*table_of(rows, columns));
}

void Output::write_json(const nlohmann::ordered_json& value) {
  Bytes line = Bytes::unlimited();
  JsonScanner(json_text_of(value)).copy_value(line);
  line.push('\n');
  send(line.view());
  if (file_) file_->commit();
}

void Output::write_sentence(std::string_view text) { send(printable(text) + "\n"); }

std::unique_ptr<TableWriter> Output::make_writer(const std::shared_ptr<arrow::Schema>& schema) {
  Sink sink = [this](std::string_view bytes) { send(bytes); };
  const bool on_terminal = is_terminal(descriptor());
  switch (format_) {
    case OutputFormat::jsonl:
      return make_json_lines_writer(std::move(sink));
    case OutputFormat::json:
      return make_json_array_writer(std::move(sink));
    case OutputFormat::csv:
      return make_csv_writer(*schema, {.formulas = !raw_csv_, .controls = !raw_csv_ || on_terminal},
                             std::move(sink));
    case OutputFormat::parquet:
      return make_parquet_writer(schema, std::move(sink));
    case OutputFormat::table:
      break;
  }
  return make_text_table_writer(*schema, on_terminal ? terminal_width(descriptor()) : 0,
                                std::move(sink));
}

void Output::send(std::string_view bytes) {
  call_.check();
  if (file_) {
    file_->write(bytes);
  } else {
    print(bytes);
  }
}

int Output::descriptor() const { return file_ ? file_->descriptor() : STDOUT_FILENO; }

}  // namespace streammill::cli

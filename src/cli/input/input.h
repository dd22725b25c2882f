#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/memory.h"
#include "codec/message_encoder.h"

namespace streammill::cli {

/// Settles what a CSV file leaves open.
struct CsvOptions {
  std::optional<char> delimiter;
  std::optional<char> decimal_mark;
  std::optional<std::int64_t> header_line;
  /// Stay strings, whatever they look like.
  std::vector<std::string> text_columns;
};

struct InputOptions {
  /// "jsonl", "json", "csv" or "parquet". Without it, the content and the name decide.
  std::optional<std::string> format;
  EncodeOptions encode;
  CsvOptions csv;
};

/// A file's rows, every one of them read and found sound.
struct Input {
  std::shared_ptr<arrow::Table> table;
  /// How to make messages of that table.
  EncodeOptions encode;
  /// The line on which each row begins. Empty where lines do not tell rows apart.
  std::vector<std::int64_t> lines;
  /// What was skipped or assumed.
  std::vector<std::string> warnings;
};

/// Reads a file, or standard input for "-". Throws an Error that names the line at fault.
Input read_input(const std::string& path, const InputOptions& options);

/// A file's content as UTF-8.
struct InputText {
  std::string name;
  std::string_view text;
  Budget budget;

  [[noreturn]] void refuse(std::int64_t line, std::string_view cause) const;
};

/// Objects one after another, or in arrays. Each becomes a message as it stands.
Input read_json(const InputText& file, const EncodeOptions& options);
Input read_csv(const InputText& file, const InputOptions& options);

/// The line ends in `text`, whether LF, CRLF or CR.
std::int64_t count_line_ends(std::string_view text);

}  // namespace streammill::cli

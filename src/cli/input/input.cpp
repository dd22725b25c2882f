#include "cli/input/input.h"

#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <arrow/util/byte_size.h>
#include <parquet/arrow/reader.h>
#include <parquet/properties.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <utility>

#include "base/arrow_status.h"
#include "base/bytes.h"
#include "base/error.h"
#include "base/text.h"
#include "base/text_file.h"
#include "cli/console.h"
#include "cli/output/output.h"

namespace streammill::cli {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view parquet_mark = "PAR1";

[[noreturn]] void refuse(const std::string& message) {
  throw Error(ErrorCode::invalid_argument, message);
}

Bytes load(std::FILE* file, const std::string& name, const Budget& budget) {
  if (file == nullptr) throw_from_errno("cannot read " + name);
  constexpr std::size_t step = 64 * kibibyte;
  Bytes bytes(budget);
  if (struct stat facts{}; fstat(fileno(file), &facts) == 0 && S_ISREG(facts.st_mode)) {
    bytes.reserve(static_cast<std::size_t>(facts.st_size) + step);
  }
  for (std::size_t got = step; got == step;) {
    got = std::fread(bytes.extend(step), 1, step, file);
    bytes.truncate(bytes.size() - step + got);
  }
  if (std::ferror(file) != 0) throw_from_errno("cannot read " + name);
  return bytes;
}

Bytes load(const std::string& path, const std::string& name, const Budget& budget) {
  if (path == "-") return load(stdin, name, budget);
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };
  return load(std::unique_ptr<std::FILE, Close>(std::fopen(path.c_str(), "rbe")).get(), name,
              budget);
}

void refuse_other_kinds(std::string_view bytes, const std::string& name) {
  constexpr std::string_view workbook = "a spreadsheet or an archive. Save the sheet as CSV";
  constexpr std::string_view packed = "compressed. Unpack it, or pipe it in through its tool";
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kinds{{
      {"PK\x03\x04", workbook},
      {"\xD0\xCF\x11\xE0", workbook},
      {"\x1F\x8B", packed},
      {"\x28\xB5\x2F\xFD", packed},
      {"\xFD\x37zXZ", packed},
      {"ARROW1\0"sv, "an Arrow file. Save it as Parquet, or write it from Python"},
      {"Obj\x01", "an Avro file. Save it as Parquet or JSON Lines"},
  }};
  for (const auto& [mark, what] : kinds) {
    if (bytes.starts_with(mark)) refuse(fmt("{} is {}.", name, what));
  }
}

Input read_parquet(Bytes bytes, const std::string& name, const EncodeOptions& options) {
  const Budget budget = bytes.budget();
  try {
    parquet::ReaderProperties properties;
    properties.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties arrow_properties;
    arrow_properties.set_arrow_extensions_enabled(true);
    parquet::arrow::FileReaderBuilder builder;
    check(builder.Open(std::make_shared<arrow::io::BufferReader>(bytes.to_arrow()), properties));
    const auto file = unwrap(builder.properties(arrow_properties)->Build());
    const auto reader = unwrap(file->GetRecordBatchReader());
    arrow::RecordBatchVector batches;
    while (auto batch = unwrap(reader->Next())) {
      check(batch->ValidateFull());
      const auto size = static_cast<std::size_t>(arrow::util::TotalBufferSize(*batch));
      budget->require(size);
      budget->add(size);
      batches.push_back(std::move(batch));
    }
    return {.table = unwrap(arrow::Table::FromRecordBatches(reader->schema(), batches)),
            .encode = options};
  } catch (const Error& error) {
    if (error.code() == ErrorCode::limit_exceeded) throw;
    refuse(fmt("{} is not a whole, sound Parquet file ({}). Save or copy it again.", name,
               printable(trim(error.what()))));
  }
}

std::optional<OutputFormat> asked_format(const InputOptions& options) {
  if (!options.format) return std::nullopt;
  const auto format = format_of_file("." + *options.format);
  if (!format || format == OutputFormat::table) {
    refuse(fmt("--input takes jsonl, json, csv or parquet, not {}.", in_quotes(*options.format)));
  }
  return format;
}

Input read_text(const InputText& file, std::optional<OutputFormat> format,
                const InputOptions& options) {
  const std::string_view start = trim(file.text);
  if (start.empty()) {
    return {.table = unwrap(arrow::Table::MakeEmpty(arrow::schema(arrow::FieldVector())))};
  }
  if (!format && start.front() != '{' && start.front() != '[') {
    // Any lines at all would pass for a CSV file of one column, and lose the first as its header.
    if (start.substr(0, 4 * kibibyte).find_first_of(",;\t|") == std::string_view::npos) {
      refuse(
          fmt("{} holds neither JSON objects nor separated values. If it is a CSV file of one "
              "column, add --input csv.",
              file.name));
    }
    format = OutputFormat::csv;
  }
  return format == OutputFormat::csv ? read_csv(file, options) : read_json(file, options.encode);
}

Input read_bytes(Bytes bytes, const std::string& path, const std::string& name,
                 const InputOptions& options) {
  const auto asked = asked_format(options);
  const std::string_view content = bytes.view();
  const bool marked = content.starts_with(parquet_mark) &&
                      content.substr(0, kibibyte).find('\0') != std::string_view::npos;
  auto format = asked ? asked : format_of_file(path);
  if (asked ? asked == OutputFormat::parquet : marked || format == OutputFormat::parquet) {
    return read_parquet(std::move(bytes), name, options.encode);
  }
  refuse_other_kinds(content, name);
  const SavedText saved(content, name);
  // JSON that was saved under a .csv name would make a header of its first object.
  if (!asked && trim(saved.utf8()).starts_with("{\"")) format = OutputFormat::jsonl;
  Input input =
      read_text({.name = name, .text = saved.utf8(), .budget = bytes.budget()}, format, options);
  if (saved.guessed_windows_1252()) {
    input.warnings.push_back(fmt("{} is not UTF-8, and was read as Windows-1252.", name));
  }
  return input;
}

}  // namespace

void InputText::refuse(std::int64_t line, std::string_view cause) const {
  throw Error(ErrorCode::invalid_argument, fmt("{}, line {}: {}", name, line, cause));
}

std::int64_t count_line_ends(std::string_view text) {
  std::int64_t ends = std::ranges::count(text, '\n');
  for (std::size_t at = 0; (at = text.find('\r', at)) != std::string_view::npos;) {
    if (!text.substr(++at).starts_with('\n')) ++ends;
  }
  return ends;
}

Input read_input(const std::string& path, const InputOptions& options) {
  const std::string name = path == "-" ? "standard input" : printable(path);
  const auto budget = std::make_shared<MemoryBudget>(MemoryBudget::default_limit());
  try {
    Input input = read_bytes(load(path, name, budget), path, name, options);
    if (input.table->num_rows() == 0) input.warnings.push_back(name + " holds no rows.");
    return input;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::limit_exceeded) throw;
    throw Error(error.code(),
                fmt("{} needs more than the memory limit of {}, as it is checked whole before "
                    "anything is sent. Split it, or raise STREAMMILL_MAX_MEMORY.",
                    name, format_bytes(budget->limit())));
  }
}

}  // namespace streammill::cli

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/memory.h"
#include "cli/input/input.h"

namespace streammill::cli {

/// Gathers a text file's rows, field by field, as finished JSON objects beside their keys and
/// `_sm_*` fields. Rows share no schema, so each keeps just the fields and the types that it had.
class RowCollector {
 public:
  RowCollector(EncodeOptions options, const Budget& budget);

  /// `json` is a compact JSON value.
  void add_field(std::string_view name, std::string_view json);
  void end_row(std::int64_t line);

  Input finish();

 private:
  /// Text for some of the rows, and null for the others.
  struct Column {
    explicit Column(const Budget& budget) : bytes(budget), ends(budget), present(budget) {}

    /// Ends the row whose text is what was appended to `bytes`.
    void end_row(bool has_text);
    void set(std::size_t row, const std::optional<std::string>& text);
    void pad_to(std::size_t count);
    std::shared_ptr<arrow::Array> finish(std::size_t count);

    Bytes bytes;
    Bytes ends;
    Bytes present;
    std::size_t rows = 0;
  };

  Column& column(std::string_view name);

  EncodeOptions options_;
  Column objects_;
  std::map<std::string, Column, std::less<>> others_;
  bool has_fields_ = false;
  bool has_key_ = false;
  /// To suggest from, while no row has had the key's field.
  std::set<std::string, std::less<>> names_;
  std::vector<std::int64_t> lines_;
};

}  // namespace streammill::cli

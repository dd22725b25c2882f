#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace streammill::lake {

/// A value that the table cannot hold as it is.
struct Misfit {
  enum class Kind : std::uint8_t {
    wrong_type,
    /// The table has no such field. A list or a map that has such a field within is reported whole,
    /// and keeps in its column all that fits.
    no_column,
    /// A required top-level column has no value, or lost it to another misfit. The row must not be
    /// written.
    missing,
  };

  Kind kind = Kind::wrong_type;
  std::int64_t row = 0;
  /// As the data names it, such as "address.zip". It ends at a list or a map, which is taken whole.
  std::string path;
  /// The value as JSON, with nothing lost: NaN and Infinity are strings. Empty if it is missing.
  std::string json;
  /// As in "'amount' is \"n/a\", but its column is of type double".
  std::string reason;
  /// All that has no column is nulls, and lists and objects of nothing else.
  bool is_hollow = false;
};

struct Fitted {
  /// Exactly the table's columns, with null for each misfit.
  std::shared_ptr<arrow::RecordBatch> rows;
  /// By row.
  std::vector<Misfit> misfits;
};

struct FitOptions {
  /// Text that spells a number or a boolean fits a column of them, as a message's key must.
  bool parses_text = false;
  /// A number fits a timestamp column, as seconds, ms, µs or ns since 1970, by its size.
  bool takes_epoch_numbers = false;
  /// Text for a column of bytes is base64, as JSON spells them.
  bool takes_base64 = false;
  /// A time loses any digits beyond the microsecond, rather than not fit.
  bool cuts_times = false;
};

/// Brings rows of any Arrow types to a table's columns, matching fields by name at every depth.
/// A value fits if it converts exactly: ISO text to a time, 3.0 to an integer, each value of a
/// column of JSON text by itself, and anything to JSON text. Copies only what changes.
/// Thread-safe.
Fitted fit(const arrow::RecordBatch& rows, const std::shared_ptr<arrow::Schema>& columns,
           FitOptions options = {});

}  // namespace streammill::lake

#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "codec/layout.h"
#include "read/cursor.h"
#include "read/source.h"
#include "sql/database.h"

namespace streammill {

/// SQL has run on types that a later message has widened, so the work must start again. The
/// wider types are kept for that.
class TypesWidened : public std::exception {};

/// Adds a null column for each that the query names and `schema` lacks.
std::shared_ptr<arrow::Schema> with_null_columns(std::shared_ptr<arrow::Schema> schema,
                                                 const QueryNames& names);
std::shared_ptr<arrow::RecordBatch> with_null_columns(const arrow::RecordBatch& batch,
                                                      const std::shared_ptr<arrow::Schema>& schema);

/// A `where` condition, with the types of its columns as far as they are known.
class Filter {
 public:
  /// Throws a QueryError if `condition` does not parse.
  Filter(const std::string& condition, const DecodeOptions& decode, const Budget& budget,
         Call& call);

  /// Decodes just what the condition uses.
  [[nodiscard]] const DecodeOptions& decode_options() const { return options_; }

  /// The ascending rows that meet the condition. May throw TypesWidened.
  std::vector<std::size_t> matches(Chunk chunk, Call& call);

  /// Takes in types without testing any row.
  void learn(const Findings& findings);

  /// A later version's defaults count for the condition, so they must for the rows that meet it.
  [[nodiscard]] Findings schemas_seen() const;

  /// Forgets the rows tested, but not their types.
  void restart();

  /// About fields that no message had, and messages that could not be tested.
  [[nodiscard]] std::vector<std::string> warnings() const;

 private:
  void prepare(Call& call);

  sql::Database database_;
  Budget budget_;
  std::string query_;
  DecodeOptions options_;
  /// Only its payload and its schemas are filled.
  Findings types_;
  Findings tested_;
  std::set<std::string> inexact_;
  std::optional<Layout> layout_;
  std::shared_ptr<arrow::Schema> schema_;
  std::shared_ptr<arrow::RecordBatch> page_;
};

/// The first `limit` messages of `source` that meet the filter. `cursor` may be null.
std::unique_ptr<Source> filtered(std::unique_ptr<Source> source, Filter& filter,
                                 const std::string& topic, std::int64_t limit, Cursor* cursor,
                                 const Budget& budget, Call& call);

}  // namespace streammill

#pragma once

#include <arrow/type_fwd.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "codec/record/value.h"
#include "codec/record_codec.h"

namespace streammill::record {

/// The names of a record's fields, a union's branches or an enum's symbols.
class Names {
 public:
  static constexpr std::int64_t absent = -1;

  Names() = default;
  explicit Names(std::vector<std::string> names);

  [[nodiscard]] const std::vector<std::string>& all() const { return names_; }
  /// `guess` is tried first.
  [[nodiscard]] std::optional<std::size_t> find(std::string_view name, std::size_t guess = 0) const;

  /// For each name, the index of the member of `object` that has it, or `absent`. Throws Misfit
  /// for a member with another name, unless it is null.
  [[nodiscard]] std::vector<std::int64_t> match(const Value& object) const;

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::vector<std::string> names_;
  std::unordered_map<std::string, std::size_t, Hash, std::equal_to<>> indexes_;
};

/// Throws invalid_argument for a column that is not among `fields`, and for one of `needed` that
/// is not among the columns.
void check_columns(const arrow::Schema& columns, const Names& fields,
                   const std::vector<std::string>& needed);

/// Gives each of `rows` to `append`, and turns a Misfit into an error that names the field.
std::unique_ptr<RecordEncoder> encoder_of(std::unique_ptr<Cells> rows,
                                          std::function<void(const Value&, Bytes&)> append);

/// Throws Misfit for more levels than a decoder would take.
void check_depth(int depth);

}  // namespace streammill::record

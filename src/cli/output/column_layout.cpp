#include "cli/output/column_layout.h"

#include <algorithm>
#include <array>

#include "schema/names.h"

namespace streammill::cli {
namespace {

/// Narrower than this, text says too little to be worth its room.
constexpr std::size_t least_text_width = 14;
/// The payload's text gets this much before any metadata is shown.
constexpr std::size_t fair_text_width = 32;

/// Most telling first. The other metadata columns stand in for a payload, and count as one.
constexpr std::array routine_metadata{meta::timestamp, meta::key,     meta::partition,
                                      meta::offset,    meta::headers, meta::topic};

class Line {
 public:
  Line(std::span<const ColumnNeeds> columns, std::size_t width)
      : columns_(columns), widths_(columns.size()), room_(width + column_gap) {}

  void admit(std::size_t index) {
    const ColumnNeeds& column = columns_[index];
    const auto wanted = std::max<std::size_t>(
        {column.uncut_width, std::min(column.full_width, least_text_width), 1});
    if (wanted + column_gap > room_ && !is_empty_) return;
    widths_[index] = wanted;
    room_ -= std::min(room_, wanted + column_gap);
    is_empty_ = false;
  }

  /// Spreads the room evenly over the admitted columns that are cut, up to `most` each.
  void widen(std::size_t most) {
    for (bool grew = true; grew;) {
      grew = false;
      for (std::size_t i = 0; i < widths_.size() && room_ > 0; ++i) {
        if (widths_[i] == 0 || widths_[i] >= std::min(columns_[i].full_width, most)) continue;
        ++widths_[i];
        --room_;
        grew = true;
      }
    }
  }

  [[nodiscard]] const std::vector<std::size_t>& widths() const { return widths_; }

 private:
  std::span<const ColumnNeeds> columns_;
  std::vector<std::size_t> widths_;
  std::size_t room_;
  bool is_empty_ = true;
};

}  // namespace

std::vector<std::size_t> lay_out(std::span<const ColumnNeeds> columns, std::size_t line_width) {
  Line line(columns, line_width);
  // A row that failed to decode must not pass for a row of nulls.
  const auto is_urgent = [](const std::string& name) {
    return name == meta::error || name == meta::tombstone;
  };
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (is_urgent(columns[i].name)) line.admit(i);
  }
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const std::string& name = columns[i].name;
    if (!is_urgent(name) && std::ranges::count(routine_metadata, name) == 0) line.admit(i);
  }
  line.widen(fair_text_width);
  for (const std::string_view name : routine_metadata) {
    const auto found = std::ranges::find(columns, name, &ColumnNeeds::name);
    if (found != columns.end()) line.admit(static_cast<std::size_t>(found - columns.begin()));
  }
  line.widen(line_width);
  return line.widths();
}

}  // namespace streammill::cli

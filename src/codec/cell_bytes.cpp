#include "codec/cell_bytes.h"

#include "codec/json/scanner.h"

namespace streammill {

std::optional<std::string_view> CellBytes::at(std::int64_t row, Bytes& spelled) const {
  if (const auto bytes = cells_->bytes(row); bytes && !is_json_) return bytes;
  spelled.truncate(0);
  if (!cells_->append_text(row, spelled) || spelled.view() == "NaN") return std::nullopt;
  if (is_json_) {
    const auto text = JsonScanner(spelled.view()).read_text();
    if (!text) return std::nullopt;
    spelled.truncate(0);
    spelled.append(*text);
  }
  // An empty key must not look like none.
  return spelled.size() == 0 ? "" : spelled.view();
}

}  // namespace streammill

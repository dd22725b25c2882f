#include "server/routes/grid.h"

#include <algorithm>

#include "base/text.h"

namespace streammill::server {

Schema::Fields place_fields(bool whole) {
  Schema::Fields fields{{"x", Schema::integer().between(0, grid_columns - 1)},
                        {"y", Schema::integer().between(0, 100'000)},
                        {"width", Schema::integer().between(1, grid_columns)},
                        {"height", Schema::integer().between(1, 100)}};
  if (!whole) {
    for (auto& [name, schema] : fields) schema = schema.optional();
  }
  return fields;
}

void move_panel(Panel& panel, const Json& place) {
  panel.x = place.value("x", panel.x);
  panel.y = place.value("y", panel.y);
  panel.width = place.value("width", panel.width);
  panel.height = place.value("height", panel.height);
}

std::int64_t bottom_of(std::span<const Panel> panels) {
  std::int64_t bottom = 0;
  for (const Panel& panel : panels) bottom = std::max(bottom, panel.y + panel.height);
  return bottom;
}

void check_layout(std::span<const Panel> panels) {
  for (std::size_t i = 0; i < panels.size(); ++i) {
    const Panel& a = panels[i];
    if (a.x + a.width > grid_columns) {
      throw Error(ErrorCode::invalid_argument,
                  fmt("the panel at x {}, y {} reaches beyond the grid's {} columns. Narrow it, or "
                      "move it left.",
                      a.x, a.y, grid_columns));
    }
    for (const Panel& b : panels.first(i)) {
      if (a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height &&
          b.y < a.y + a.height) {
        throw Error(ErrorCode::invalid_argument,
                    fmt("the panels at x {}, y {} and at x {}, y {} overlap. Move one.", b.x, b.y,
                        a.x, a.y));
      }
    }
  }
}

}  // namespace streammill::server

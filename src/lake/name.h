#pragma once

#include <compare>
#include <string>
#include <string_view>
#include <vector>

namespace streammill::lake {

constexpr std::string_view default_namespace = "default";

struct TableName {
  /// The namespace, outermost first. Never empty.
  std::vector<std::string> levels;
  std::string name;

  /// Reads "bronze.orders", or "orders" as a table of `home`. Throws invalid_argument.
  static TableName parse(std::string_view text, std::string_view home = default_namespace);

  [[nodiscard]] std::string text() const;

  auto operator<=>(const TableName&) const = default;
};

}  // namespace streammill::lake

#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace streammill {

/// Which columns some SQL may use. It errs towards too many.
struct QueryNames {
  /// As with `*`.
  bool everything = false;
  /// In lower case.
  std::set<std::string, std::less<>> words;
  /// Names that the SQL takes for columns, as it spells them.
  std::vector<std::string> columns;

  [[nodiscard]] bool names(std::string_view column) const;
  [[nodiscard]] bool may_use(std::string_view column) const { return everything || names(column); }
  /// Also true where the key's column may get a suffix.
  [[nodiscard]] bool may_use_key(std::string_view key) const;
};

}  // namespace streammill

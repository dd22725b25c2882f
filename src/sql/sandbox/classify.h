#pragma once

#include <cstddef>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace streammill::sql {

struct NamedTable {
  std::vector<std::string> parts;
  /// Where it is first named.
  std::size_t byte = 0;
};

/// The tables that a tree of parse() reads, in the text's order, without those that a WITH clause
/// defines where they are named. Throws a QueryError if it could read or change anything else.
std::vector<NamedTable> classify(const nlohmann::json& tree);

}  // namespace streammill::sql

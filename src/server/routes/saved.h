#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "config/store.h"
#include "server/routes/setup.h"

/// Saved queries and dashboards. No table has a place for a result.
namespace streammill::server {

constexpr std::string_view streaming_kind = "streaming";
constexpr std::string_view ordinary_kind = "ordinary";

/// Where one sort of item is kept.
struct Shelf {
  std::string_view noun;
  std::string_view table;
};
constexpr Shelf query_shelf{.noun = "query", .table = "queries"};
constexpr Shelf dashboard_shelf{.noun = "dashboard", .table = "dashboards"};

/// What queries and dashboards have in common.
struct Item {
  std::int64_t id = 0;
  /// It never changes.
  std::string kind;
  std::string name;
  std::string description;
  /// 0 and "" once the account is gone.
  std::int64_t owner = 0;
  std::string owner_name;
  bool archived = false;
  /// Rises with each change, to it or to its parts.
  std::int64_t version = 0;
  TimePoint created;
  TimePoint updated;
};

struct Visualization {
  std::int64_t id = 0;
  std::string type;
  std::string name;
  Json options;
};

struct Query : Item {
  /// Empty for an ordinary one.
  std::string profile;
  std::string sql;
  /// The topics or lake tables that the SQL names.
  std::vector<std::string> tables;
  std::vector<Visualization> visualizations;

  /// Null if it is not this query's.
  [[nodiscard]] const Visualization* visualization(std::int64_t wanted) const;
};

struct Panel {
  std::int64_t id = 0;
  std::int64_t query = 0;
  std::int64_t visualization = 0;
  std::string title;
  /// In cells of the grid.
  std::int64_t x = 0;
  std::int64_t y = 0;
  std::int64_t width = 0;
  std::int64_t height = 0;
};

struct Dashboard : Item {
  /// Top to bottom, then left to right.
  std::vector<Panel> panels;
  std::map<std::int64_t, Query> queries;
};

/// Each throws not_found.
Query load_query(Store& store, std::int64_t id);
Dashboard load_dashboard(Store& store, std::int64_t id);

/// The most recently changed first.
std::vector<std::int64_t> ids_of_kind(Store& store, const Shelf& shelf, const std::string& kind);
std::set<std::int64_t> favorites_of(Store& store, const Shelf& shelf, std::int64_t user);

/// Its text names its tables, so it is shown only to those who could name them all. Its owner keeps
/// sight of a streaming one whose topic has been disabled, to mend it.
[[nodiscard]] bool is_shown(const Query& query, const Caller& caller, const Setup& setup);
/// To its owner, and to whoever sees one of its panels.
[[nodiscard]] bool is_shown(const Dashboard& dashboard, const Caller& caller, const Setup& setup);

}  // namespace streammill::server

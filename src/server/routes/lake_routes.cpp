#include <arrow/table.h>

#include "base/text.h"
#include "engine/lake_access.h"
#include "lake/describe.h"
#include "lake/query/sandboxed.h"
#include "lake/read.h"
#include "land/rejects.h"
#include "server/routes/context.h"
#include "server/routes/lake_queries.h"
#include "server/routes/results.h"

namespace streammill::server {
namespace {

constexpr std::int64_t usual_rejects = 100;
constexpr std::int64_t most_rejects = 1000;
constexpr std::size_t most_reject_bytes = 32 * mebibyte;

std::string namespace_of(const lake::TableName& name) { return join(name.levels, "."); }

/// The errors of a catalog or a file store say where the lake is, which is for administrators.
template <class Work>
auto discreetly(const Request& request, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    const ErrorCode code = error.code();
    const bool is_of_query = code == ErrorCode::invalid_query || code == ErrorCode::timeout ||
                             code == ErrorCode::limit_exceeded || code == ErrorCode::cancelled ||
                             code == ErrorCode::invalid_argument ||
                             code == ErrorCode::table_not_found;
    if (is_of_query || request.caller.has(Need::admin)) throw;
    throw Error(code, "the lake could not be read. An administrator who tries this is told why.");
  }
}

template <Reply (*Handler)(Request&)>
Reply discreet(Context&, Request& request) {
  return discreetly(request, [&] { return Handler(request); });
}

/// Another engine can make a table "b.c" in a, whose text would lead to the namespace a.b.
bool is_spellable(const lake::TableName& name) {
  try {
    return lake::TableName::parse(name.text()) == name;
  } catch (const Error&) {
    return false;
  }
}

std::vector<lake::TableName> granted_tables(const lake::Lake& lake, Request& request) {
  std::vector<lake::TableName> tables = lake.catalog->tables(request.call);
  std::erase_if(tables, [&](const lake::TableName& name) {
    return !request.caller.sees_namespace(namespace_of(name)) || !is_spellable(name);
  });
  return tables;
}

std::vector<std::string> granted_names(const lake::Lake& lake, Request& request) {
  std::vector<std::string> names;
  for (const lake::TableName& name : granted_tables(lake, request)) names.push_back(name.text());
  return names;
}

lake::TableName table_in(const Request& request) {
  const std::string text = fmt("{}.{}", request.text("namespace"), request.text("table"));
  // A dot in the table's part would lead into a namespace that was not checked.
  if (request.text("table").find('.') != std::string::npos) throw not_found("table", text);
  return lake::TableName::parse(text);
}

Reply list_tables(Request& request) {
  Json tables = Json::array();
  for (const lake::TableName& name : granted_tables(open_lake(), request)) {
    tables.push_back({{"namespace", namespace_of(name)}, {"name", name.name}});
  }
  return Reply(tables);
}

Reply get_table(Request& request) {
  const lake::TableName name = table_in(request);
  // Not Table::open, whose error suggests tables of any namespace.
  std::optional<lake::Table> table = lake::Table::find(open_lake(), name, request.call);
  if (!table) throw not_found("table", name.text());
  Json facts = describe(*table, request.call);
  for (Json& version : facts.at("versions")) {
    version["snapshot_id"] = version.at("snapshot_id").dump();
  }
  if (!request.caller.has(Need::admin)) {
    facts.erase("topics");
    facts.erase("location");
  }
  return Reply(facts);
}

Reply list_rejects(Request& request) {
  const lake::TableName name = table_in(request);
  const std::int64_t limit = request.parameters.value("limit", usual_rejects);
  const lake::Lake lake = open_lake();
  auto rejects = lake::Table::find(lake, land::rejects_name(name), request.call);
  if (!rejects && !lake::Table::find(lake, name, request.call)) {
    throw not_found("table", name.text());
  }
  const auto rows =
      rejects ? read_table(*rejects, {.limit = limit + 1, .max_memory_bytes = most_reject_bytes},
                           request.call)
              : arrow::Table::Make(arrow::schema(arrow::FieldVector()), arrow::ArrayVector(), 0);
  return Reply::written(
      result_text(rows->Slice(0, std::min(limit, rows->num_rows())).get(),
                  {{"truncated", rows->num_rows() > limit}, {"warnings", Json::array()}}));
}

Reply run(Context& context, Request& request) {
  return run_on_lake(context.lake_sandbox, request, request.body.at("sql"));
}

Schema table_schema() {
  const Schema text = Schema::text();
  const Schema count = Schema::integer();
  const Schema column = Schema::object({{"name", text},
                                        {"type", text},
                                        {"required", Schema::boolean()},
                                        {"json_text", Schema::boolean().optional()},
                                        {"name_in_data", text.optional()}});
  const Schema version = Schema::object({{"version", count},
                                         {"snapshot_id", text},
                                         {"time", Schema::time()},
                                         {"operation", text},
                                         {"rows", count.nullable()},
                                         {"rows_added", count},
                                         {"files", count.nullable()},
                                         {"current", Schema::boolean()}});
  return Schema::object(
             {{"table", text},
              {"location", text.about("For administrators only.").optional()},
              {"format_version", count},
              {"columns", Schema::list(column)},
              {"partition_by", Schema::list(text)},
              {"key", Schema::list(text)},
              {"cdc", text.nullable()},
              {"event_time", text.nullable()},
              {"max_age_ms", count.nullable()},
              {"rows", count.nullable()},
              {"files", count},
              {"delete_files", count},
              {"bytes", count},
              {"topics", Schema::list(text).about("For administrators only.").optional()},
              {"versions", Schema::list(version.named("TableVersion"))}})
      .named("Table");
}

}  // namespace

bool sees_table(const Caller& caller, const std::string& table) {
  return caller.sees_namespace(std::string_view(table).substr(0, table.rfind('.')));
}

std::vector<std::string> lake_tables_of(sql::Sandbox& sandbox, Request& request,
                                        const std::string& sql) {
  const sql::Statement statement = discreetly(request, [&] {
    return lake::inspect_granted(sandbox, sql, granted_names(open_lake(), request), request.call);
  });
  std::set<std::string> names;
  for (const std::string& spelling : statement.tables()) {
    names.insert(lake::TableName::parse(spelling).text());
  }
  return {names.begin(), names.end()};
}

Reply run_on_lake(sql::Sandbox& sandbox, Request& request, const std::string& sql) {
  const sql::Answer answer = discreetly(request, [&] {
    const lake::Lake lake = open_lake();
    return lake::query_granted(sandbox, lake, sql, granted_names(lake, request), request.call);
  });
  return Reply::written(result_text(
      answer.rows.get(), {{"truncated", answer.truncated}, {"warnings", answer.warnings}}));
}

void add_lake_routes(Routes& routes) {
  const Schema name = Schema::object({{"namespace", Schema::text()}, {"name", Schema::text()}});
  routes.add({.id = "lake.list_tables",
              .path = "/api/lake/tables",
              .summary = "The tables of the namespaces that the caller is granted",
              .need = Need::sign_in,
              .response = Schema::list(name),
              .slow = true},
             discreet<list_tables>);
  routes.add({.id = "lake.get_table",
              .path = "/api/lake/tables/{namespace}/{table}",
              .summary = "A table's columns, size and versions",
              .need = Need::sign_in,
              .response = table_schema(),
              .slow = true},
             discreet<get_table>);
  routes.add({.id = "lake.list_rejects",
              .path = "/api/lake/tables/{namespace}/{table}/rejects",
              .summary = "The messages that could not land in a table, oldest first",
              .need = Need::sign_in,
              .query = {{"limit", Schema::integer().between(1, most_rejects).optional()}},
              .response = result_schema(),
              .slow = true},
             discreet<list_rejects>);
  routes.add({.id = "lake.execute",
              .method = Method::post,
              .path = "/api/lake/execute",
              .summary = "Run an ordinary query on the tables that the caller is granted",
              .need = Need::sign_in,
              .request = Schema::object({{"sql", sql_schema()}}).named("Statement"),
              .response = result_schema(),
              .only_reads = true,
              .slow = true},
             run);
}

}  // namespace streammill::server

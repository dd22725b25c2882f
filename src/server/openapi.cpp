#include "server/openapi.h"

#include "base/text.h"
#include "base/version.h"
#include "server/route_table.h"

namespace streammill::server {
namespace {

Json content(std::string_view media_type, const Schema& schema, Json& schemas) {
  return {{media_type.substr(0, media_type.find(';')), {{"schema", schema.describe(schemas)}}}};
}

void add_parameters(Json& operation, const Schema::Fields& fields, std::string_view place,
                    Json& schemas) {
  for (const auto& [name, schema] : fields) {
    operation["parameters"].push_back({{"name", name},
                                       {"in", place},
                                       {"required", !schema.is_optional()},
                                       {"schema", schema.describe(schemas)}});
  }
}

Json operation_of(const Route& route, Json& schemas) {
  Json operation{{"operationId", route.id},
                 {"tags", Json::array({route.id.substr(0, route.id.find('.'))})},
                 {"summary", route.summary},
                 {"x-need", name_of(route.need)}};
  if (route.need == Need::nothing) operation["security"] = Json::array();
  add_parameters(operation, path_parameters(route), "path", schemas);
  add_parameters(operation, route.query, "query", schemas);
  if (route.request) {
    operation["requestBody"] = {{"required", true},
                                {"content", content("application/json", *route.request, schemas)}};
  }
  Json& responses = operation["responses"];
  if (route.response) {
    responses["200"] = {{"description", "The answer"},
                        {"content", content(route.media_type, *route.response, schemas)}};
  } else {
    responses["204"] = {{"description", "Done"}};
  }
  responses["default"] = {{"description", "Refused, or failed"},
                          {"content", content("application/json", refusal_schema(), schemas)}};
  return operation;
}

}  // namespace

Json openapi_document(const std::vector<Route>& routes) {
  Json schemas = Json::object();
  Json paths = Json::object();
  for (const Route& route : routes) {
    paths[route.path][lower_case(name_of(route.method))] = operation_of(route, schemas);
  }
  const Json schemes{{"token", {{"type", "http"}, {"scheme", "bearer"}}},
                     {"session", {{"type", "apiKey"}, {"in", "cookie"}, {"name", session_cookie}}}};
  return {
      {"openapi", "3.1.0"},
      {"info", {{"title", "streammill"}, {"version", version()}}},
      {"security", Json::array({Json{{"token", Json::array()}}, Json{{"session", Json::array()}}})},
      {"paths", paths},
      {"components", {{"schemas", schemas}, {"securitySchemes", schemes}}}};
}

}  // namespace streammill::server

#include <limits>

#include "base/version.h"
#include "engine/disk_space.h"
#include "server/accounts.h"
#include "server/audit.h"
#include "server/core_routes.h"
#include "server/openapi.h"

namespace streammill::server {
namespace {

Reply health(const Request& request) {
  try {
    Store store(request.home, Store::Access::reading);
    return Reply(Json{{"status", "ok"}, {"set_up", has_administrator(store)}});
  } catch (const Error&) {
    throw Refusal(Status::unavailable, "unhealthy",
                  "the server cannot read its store. `streammill status` on its machine says why.");
  }
}

void report_disk(const DiskSpace& disk, Metrics& metrics) {
  const Metrics::Labels labels{{"folder", disk.role}};
  metrics.gauge("disk_free_bytes", "Free space on the disk of the home folder or the warehouse.",
                static_cast<double>(disk.free_bytes), labels);
  metrics.gauge("disk_size_bytes", "The size of that disk.", static_cast<double>(disk.size_bytes),
                labels);
}

Reply scrape(const Api& api) {
  Metrics metrics;
  report_disk(disk_space("home", api.home), metrics);
  if (const std::optional<DiskSpace> disk = warehouse_disk_space()) report_disk(*disk, metrics);
  metrics.gauge("build_info", "The version that is running.", 1,
                {{"version", std::string(version())}});
  for (const auto& add_figures : api.metrics) add_figures(metrics);
  return Reply::written(metrics.text());
}

Reply read_audit(const Request& request) {
  const Json& given = request.parameters;
  Store store(request.home, Store::Access::reading);
  Json entries = Json::array();
  for (const AuditEntry& entry : search_audit(
           store, {.before = given.value("before", std::numeric_limits<std::int64_t>::max()),
                   .limit = given.value("limit", 100),
                   .actor = given.value("actor", ""),
                   .action = given.value("action", "")})) {
    entries.push_back({{"id", entry.id},
                       {"time", format_time(entry.time)},
                       {"actor", entry.actor},
                       {"address", entry.address},
                       {"action", entry.action},
                       {"target", entry.target},
                       {"detail", entry.detail}});
  }
  return Reply(entries);
}

Schema audit_schema() {
  return Schema::object(
             {{"id", Schema::integer()},
              {"time", Schema::time()},
              {"actor", Schema::text().about("Empty for the command line, or if not signed in")},
              {"address", Schema::text().about("The client's IP address, or 'command line'")},
              {"action", Schema::text().about("Most often the operationId")},
              {"target", Schema::text()},
              {"detail", Schema::text()}})
      .named("AuditEntry");
}

}  // namespace

void add_system_routes(Api& api) {
  api.add({.id = "system.health",
           .path = "/healthz",
           .summary = "Say whether the server can answer",
           .need = Need::nothing,
           .response = Schema::object(
               {{"status", Schema::choice({"ok"})},
                {"set_up", Schema::boolean().about("Whether there is an administrator")}}),
           .handle = health});
  api.add({.id = "system.metrics",
           .path = "/metrics",
           .summary = "Give figures for Prometheus",
           .response = Schema::text(),
           .media_type = "text/plain; version=0.0.4; charset=utf-8",
           .handle = [&api](const Request&) { return scrape(api); }});
  api.add(
      {.id = "audit.list",
       .path = "/api/audit",
       .summary = "List who changed or started what, newest first",
       .query = {{"before", Schema::integer().optional().about("An entry's id, for the next page")},
                 {"limit", Schema::integer().between(1, 1000).optional().about("Default: 100")},
                 {"actor", Schema::text().optional()},
                 {"action",
                  Schema::text().optional().about("A whole one, or what is before its dot")}},
       .response = Schema::list(audit_schema()),
       .handle = read_audit});
  api.add({.id = "system.openapi",
           .path = "/api/openapi.json",
           .summary = "Describe every route",
           .need = Need::nothing,
           .response = Schema::map(Schema::anything())});
  api.routes.back().handle = [document = Reply(openapi_document(api.routes))](const Request&) {
    return document;
  };
}

}  // namespace streammill::server

#include "server/audit.h"

namespace streammill::server {
namespace {

constexpr std::int64_t most_entries = 1'000'000;

}  // namespace

void record(Store& store, const AuditEntry& entry) {
  store.run(
      "insert into audit (at_ms, actor, address, action, target, detail) values (?, ?, ?, ?, ?, ?)",
      {entry.time.time_since_epoch().count(), entry.actor, entry.address, entry.action,
       entry.target, entry.detail});
  store.run("delete from audit where id <= last_insert_rowid() - ?", {most_entries});
}

std::vector<AuditEntry> search_audit(Store& store, const AuditSearch& search) {
  std::vector<AuditEntry> entries;
  for (const auto& row :
       store.run("select id, at_ms, actor, address, action, target, detail from audit "
                 "where id < ?1 and (?2 = '' or actor = ?2 collate nocase) "
                 "and (?3 = '' or instr(action || '.', ?3 || '.') = 1) "
                 "order by id desc limit ?4",
                 {search.before, search.actor, search.action, search.limit})) {
    entries.push_back({.id = std::stoll(row[0]),
                       .time = TimePoint(Duration(std::stoll(row[1]))),
                       .actor = row[2],
                       .address = row[3],
                       .action = row[4],
                       .target = row[5],
                       .detail = row[6]});
  }
  return entries;
}

}  // namespace streammill::server

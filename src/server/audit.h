#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/time.h"
#include "config/store.h"

namespace streammill::server {

/// Who changed or started what. Entries are never changed.
struct AuditEntry {
  std::int64_t id = 0;
  TimePoint time;
  /// An account's name, or "" for the command line and for somebody who is not signed in.
  std::string actor;
  std::string address;
  std::string action;
  std::string target;
  std::string detail;
};

/// Removes the oldest beyond a million.
void record(Store& store, const AuditEntry& entry);

struct AuditSearch {
  /// Only entries with a smaller id.
  std::int64_t before = 0;
  std::int64_t limit = 0;
  /// Each of these matches anything if it is empty.
  std::string actor;
  std::string action;
};

/// Newest first.
std::vector<AuditEntry> search_audit(Store& store, const AuditSearch& search);

}  // namespace streammill::server

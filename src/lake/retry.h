#pragma once

#include "base/error.h"
#include "lake/table.h"

namespace streammill::lake {

/// Runs `attempt`, and again on the refreshed table while it throws commit_conflict.
template <class Attempt>
auto retry_conflicts(Table& table, int attempts, Call& call, const Attempt& attempt) {
  while (true) {
    try {
      return attempt();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::commit_conflict || --attempts == 0) throw;
    }
    table.refresh(call);
  }
}

/// Whether both have the same head, or none.
[[nodiscard]] inline bool have_same_head(const Metadata& one, const Metadata& other) {
  const Snapshot* head = one.head();
  const Snapshot* others = other.head();
  return head && others ? head->id == others->id : head == others;
}

}  // namespace streammill::lake

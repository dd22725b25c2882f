#pragma once

#include <sys/types.h>

#include <cstddef>

/// What the system enforces, in case a query gets past the checks of its text and DuckDB's own.
namespace streammill::sql {

/// This process dumps no core, or, where a handler insists on one, none of its memory.
void forbid_core_dumps();

/// For a child as it starts: closes what it inherited, and ends it when `parent` has gone.
void leave_parent(pid_t parent);

/// Allocations fail once they would come to `bytes` more than now. Mapped segments do not count.
/// Code that uses one which failed ends the process with out_of_memory_code.
void cap_memory(std::size_t bytes);

/// Leaves this process able to compute and to use the descriptors that it has, but not to open a
/// file or a socket, start a program or signal another. False if the system refused the filter.
[[nodiscard]] bool drop_system_calls();

}  // namespace streammill::sql

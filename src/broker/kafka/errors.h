#pragma once

#include <string>
#include <string_view>

#include "base/error.h"
#include "base/time.h"
#include "broker/kafka/connection.h"

namespace streammill::kafka {

/// Whether the same request may succeed shortly, as during a leader election.
[[nodiscard]] bool is_transient(rd_kafka_resp_err_t code);

/// Why the cluster at `address` gave no answer in `waited`, and what to try.
ConnectionFailure connection_error(const std::string& address, const Trouble& trouble,
                                   Duration waited);

/// The caller's timeout passed after `elapsed`, the last `silent` of it without an answer.
Error timeout_error(const std::string& address, Duration elapsed, Duration silent);

/// The broker's refusal to do `action`, such as "read topic 'orders'".
Error request_error(rd_kafka_resp_err_t code, std::string_view action);

}  // namespace streammill::kafka

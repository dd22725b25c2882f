#pragma once

#include <cstdint>

#include "broker/nats/streams.h"

namespace streammill::nats {

/// Whether the stream's limit for each subject may have removed messages of the topic at or after
/// `sequence`. It takes them from the middle, so the stream's first sequence does not tell.
bool may_have_evicted(Session& session, const StoredTopic& topic, std::int64_t sequence,
                      Call& call);

}  // namespace streammill::nats

#pragma once

#include <cstdint>

#include "broker/nats/streams.h"

namespace streammill::nats {

/// Moves the pull consumer that `info` describes to `sequence` as its own clients would: it
/// acknowledges each message before that, in order, and takes none after it.
void acknowledge_before(Session& session, const StoredTopic& topic, const Document& info,
                        std::int64_t sequence, Call& call);

/// The sequence before which that consumer needs nothing more.
std::int64_t first_unacknowledged(const Document& info, const Stream& stream);

}  // namespace streammill::nats

#pragma once

#include <cstdint>

#include "broker/nats/streams.h"

namespace streammill::nats {

/// Moves the pull consumer that `info` describes to `sequence` as its own clients would: it
/// acknowledges each message before that, in order, and takes none after it.
void acknowledge_before(Session& session, const StoredTopic& topic, const Document& info,
                        std::int64_t sequence, Call& call);

/// Whether that consumer is done with some message that follows one it still waits for.
bool has_acknowledged_out_of_order(Session& session, const StoredTopic& topic, const Document& info,
                                   Call& call);

/// Whether a purge may have moved that consumer past messages that it never delivered.
bool may_have_been_purged(const Document& info, const Stream& stream);

/// The sequence before which that consumer needs nothing more.
std::int64_t first_unacknowledged(const Document& info, const Stream& stream);

}  // namespace streammill::nats

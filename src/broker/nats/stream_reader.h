#pragma once

#include <memory>

#include "broker/broker.h"
#include "broker/nats/streams.h"

namespace streammill::nats {

/// A position is the sequence of the next message. `pool` must outlive the reader.
std::unique_ptr<Reader> open_stream_reader(Pool& pool, StoredTopic topic,
                                           const ReaderOptions& options);

}  // namespace streammill::nats

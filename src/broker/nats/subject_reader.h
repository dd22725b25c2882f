#pragma once

#include <memory>

#include "broker/broker.h"
#include "broker/nats/pool.h"

namespace streammill::nats {

/// Follows a subject that no stream stores, from now on. It counts the messages for offsets and
/// stamps them on arrival. It never reconnects, since that would hide a gap. `pool` must outlive
/// it.
std::unique_ptr<Reader> open_subject_reader(Pool& pool, const ReaderOptions& options, Call& call);

[[nodiscard]] bool is_subject_position(const Position& position);

}  // namespace streammill::nats

#pragma once

#include <span>

#include "land/changes.h"

namespace streammill::land {

/// A put for each message with a value, and an erase for each without. `changes.key` must be set.
void decode_upserts(const PipelineSpec& spec, std::span<const Message> messages, Changes& changes,
                    Call& call);

}  // namespace streammill::land

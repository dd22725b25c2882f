#pragma once

#include <span>

#include "land/changes.h"
#include "land/checkpoint.h"

namespace streammill::land {

/// Rejects each message whose event time is more than the spec's max_lateness before its
/// partition's watermark, and moves the watermarks on. It goes message by message, so the outcome
/// does not depend on where batches split. A message without a time is never late.
void reject_late(Changes& changes, const PipelineSpec& spec, std::span<const Message> messages,
                 Watermarks& watermarks);

}  // namespace streammill::land

#pragma once

#include <span>

#include "land/changes.h"

namespace streammill::land::debezium {

/// Fills `changes`, whose key it learns from the messages if it is empty.
void decode(const PipelineSpec& spec, std::span<const Message> messages, Changes& changes,
            Call& call);

}  // namespace streammill::land::debezium

#pragma once

#include "base/time.h"

namespace streammill {

/// A connection that has left a call unanswered for this long is not kept for the next: a firewall
/// may have dropped it without a word. After less, it may merely be slow to warm up.
constexpr Duration suspect_silence = std::chrono::seconds(2);

}  // namespace streammill

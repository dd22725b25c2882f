#pragma once

#include "base/time.h"

namespace streammill {

/// How long a broker may keep a call waiting.
struct Patience {
  Duration silent;
  Duration all_down;
};

/// For a question that a healthy broker answers at once.
constexpr Patience lookup_patience{.silent = std::chrono::seconds(10),
                                   .all_down = std::chrono::seconds(4)};
/// For work under way, which should outlast a leader election or a quick restart.
constexpr Patience transfer_patience{.silent = std::chrono::seconds(30),
                                     .all_down = std::chrono::seconds(15)};

}  // namespace streammill

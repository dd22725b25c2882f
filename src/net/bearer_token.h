#pragma once

#include <string>

#include "base/time.h"

namespace streammill {

struct BearerToken {
  std::string value;
  TimePoint expires;
};

}  // namespace streammill

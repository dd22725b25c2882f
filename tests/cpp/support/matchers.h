#pragma once

#include <gmock/gmock.h>

#include <string>

#include "base/error.h"

namespace streammill {

/// Matches a callable that throws an Error with this code, whose message contains `words`.
inline auto throws(ErrorCode code, const std::string& words = "") {
  return testing::Throws<Error>(
      testing::AllOf(testing::Property(&Error::code, code),
                     testing::Property(&Error::what, testing::HasSubstr(words))));
}

}  // namespace streammill

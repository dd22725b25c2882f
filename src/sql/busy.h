#pragma once

#include <string>

#include "base/error.h"

namespace streammill::sql {

/// A query got no turn. Unlike with the other limits, the same one may well run a moment later.
class Busy : public Error {
 public:
  explicit Busy(const std::string& message) : Error(ErrorCode::limit_exceeded, message) {}
};

}  // namespace streammill::sql

#pragma once

#include <arrow/result.h>
#include <arrow/status.h>

#include <utility>

namespace streammill {

/// Throws an Error for a failed Arrow call.
void check(const arrow::Status& status);

template <class T>
T unwrap(arrow::Result<T> result) {
  check(result.status());
  return std::move(result).ValueUnsafe();
}

}  // namespace streammill

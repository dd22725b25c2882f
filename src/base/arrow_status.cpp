#include "base/arrow_status.h"

#include "base/error.h"

namespace streammill {

void check(const arrow::Status& status) {
  if (status.ok()) return;
  if (status.IsOutOfMemory()) {
    throw Error(ErrorCode::limit_exceeded,
                "the machine ran out of memory. Ask for fewer rows or columns.");
  }
  throw Error(status.IsIOError() ? ErrorCode::io : ErrorCode::internal, status.message());
}

}  // namespace streammill

#include "watch/settings.h"

#include <climits>

#include "base/error.h"
#include "base/text.h"

namespace streammill::watch {

void TopicSettings::validate() const {
  if (row_budget < 1) {
    throw Error(ErrorCode::invalid_argument,
                fmt("a window cannot hold {} rows. Give a row budget of 1 or more.", row_budget));
  }
  if (byte_budget < mebibyte) {
    throw Error(ErrorCode::invalid_argument,
                fmt("a window cannot fit in {}. Give a byte budget of 1 MiB or more.",
                    format_bytes(byte_budget)));
  }
}

Limits Limits::none() {
  return {.topics = INT_MAX, .per_person = INT_MAX, .confirm_after = std::nullopt};
}

void Limits::validate() const {
  if (topics < 0 || per_person < 0) {
    throw Error(ErrorCode::invalid_argument,
                "a limit on streams cannot be negative. Give 0 or more.");
  }
  if (confirm_after && *confirm_after <= Duration::zero()) {
    throw Error(ErrorCode::invalid_argument,
                "a stream must be allowed some time before it is confirmed. Give more than 0.");
  }
}

}  // namespace streammill::watch

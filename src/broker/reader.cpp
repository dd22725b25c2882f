#include "broker/reader.h"

#include "base/text.h"

namespace streammill {

std::string removed_offsets(std::int64_t offset, std::int64_t first) {
  if (offset >= first) return "";
  return fmt(
      ", as retention or a deletion removed {}",
      offset + 1 == first ? fmt("offset {}", offset) : fmt("offsets {} to {}", offset, first - 1));
}

}  // namespace streammill

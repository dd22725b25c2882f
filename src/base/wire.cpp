#include "base/wire.h"

namespace streammill {

std::uint64_t WireReader::long_varint() {
  std::uint64_t number = 0;
  const char* at = at_;
  for (unsigned shift = 0; at != end_; shift += 7) {
    const std::uint64_t byte = static_cast<std::uint8_t>(*at++);
    if (shift == 63 && byte > 1) throw Malformed("an integer has more than 64 bits");
    number |= (byte & 0x7FU) << shift;
    if (byte < 0x80) {
      at_ = at;
      return number;
    }
  }
  fail_cut_short();
}

void WireReader::fail_cut_short() { throw Malformed("it is cut short"); }

}  // namespace streammill

#include "avro/binary.h"

#include "base/text.h"

namespace streammill::avro {

void fail_out_of_range(std::string_view what, std::int64_t number) {
  throw Malformed(fmt("{} cannot be {}", what, number));
}

}  // namespace streammill::avro

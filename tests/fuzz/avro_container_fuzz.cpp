// Instruments: avro/* base/wire
// Links: z
#include "avro/container.h"
#include "fuzz.h"

namespace streammill {

void fuzz(std::string_view input) {
  avro::ContainerReader reader(input);
  reader.for_each([&](WireReader& in) { reader.skip(reader.type(), in); });
}

}  // namespace streammill

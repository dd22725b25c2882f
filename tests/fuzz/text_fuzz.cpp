#include "base/text.h"
#include "base/time.h"
#include "fuzz.h"

namespace streammill {

void fuzz(std::string_view input) {
  const std::string shown = printable(input);
  require(is_utf8(shown));
  require(printable(shown) == shown);
  parse_time(input, TimePoint(std::chrono::days(20'000)));
}

}  // namespace streammill

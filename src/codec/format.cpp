#include "codec/format.h"

#include "base/error.h"
#include "base/text.h"

namespace streammill {

Format parse_format(std::string_view text, std::string_view argument) {
  const std::string name = lower_case(trim(text));
  if (name == "auto") return Format::automatic;
  if (name == "json") return Format::json;
  if (name == "text") return Format::text;
  if (name == "bytes") return Format::bytes;
  throw Error(
      ErrorCode::invalid_argument,
      fmt("{} is {}, but must be 'auto', 'json', 'text' or 'bytes'.", argument, in_quotes(text)));
}

}  // namespace streammill

#include "land/changes.h"

#include "land/debezium/decode.h"
#include "land/row_decoder.h"
#include "land/upsert.h"
#include "schema/names.h"

namespace streammill::land {
namespace {

void decode_appends(const PipelineSpec& spec, std::span<const Message> messages, Changes& changes,
                    Call& call) {
  Numbers numbers;
  numbers.reserve(messages.size());
  for (MessageNumber number = 0; number < messages.size(); ++number) {
    if (spec.columns && !messages[number].value()) {
      changes.rejections[number] = "it has no value. Set cdc to 'upsert' if that means a delete";
    } else {
      numbers.push_back(number);
    }
  }
  changes.groups = RowDecoder(spec, messages, changes, call).puts(numbers);
}

}  // namespace

Changes decode_changes(const PipelineSpec& spec, const std::vector<std::string>& key,
                       std::span<const Message> messages, Call& call) {
  Changes changes{.key = spec.primary_key.empty() ? key : spec.primary_key};
  switch (spec.cdc) {
    case Cdc::append:
      decode_appends(spec, messages, changes, call);
      break;
    case Cdc::upsert:
      if (changes.key.empty()) changes.key.emplace_back(meta::key);
      decode_upserts(spec, messages, changes, call);
      break;
    case Cdc::debezium:
      debezium::decode(spec, messages, changes, call);
      break;
  }
  return changes;
}

}  // namespace streammill::land

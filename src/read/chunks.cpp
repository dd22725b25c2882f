#include "read/chunks.h"

#include <utility>

#include "codec/typed/router.h"

namespace streammill {

Chunks::Chunks(Source& source, std::string topic, const DecodeOptions& options, Budget budget,
               bool keep_messages)
    : source_(&source),
      topic_(std::move(topic)),
      options_(&options),
      budget_(std::move(budget)),
      keep_messages_(keep_messages) {}

std::optional<Decoded> Chunks::next(Call& call) {
  // Reading ahead starts slowly, for a caller that may need only the first page.
  while (!exhausted_ && !decoding_.full() && decoding_.size() <= given_) {
    MessageBatch batch = source_->next();
    exhausted_ = batch.messages.empty();
    if (exhausted_) break;
    PageSchemas found = look_up_schemas(topic_, batch.messages, *options_, call);
    decoding_.submit([this, input = std::move(batch), schemas = std::move(found)]() mutable {
      Decoded decoded{.chunk = Chunk::decode(topic_, input.messages, *options_, schemas, budget_)};
      if (keep_messages_) decoded.messages = std::move(input);
      return decoded;
    });
  }
  if (decoding_.empty()) return std::nullopt;
  ++given_;
  return decoding_.take(call);
}

}  // namespace streammill

#include "read/chunks.h"

#include <utility>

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
    decoding_.submit([this, input = std::move(batch)]() mutable {
      Decoded decoded{.chunk = Chunk::decode(topic_, input.messages, *options_, budget_)};
      if (keep_messages_) decoded.messages = std::move(input);
      return decoded;
    });
  }
  if (decoding_.empty()) return std::nullopt;
  ++given_;
  return decoding_.take(call);
}

}  // namespace streammill

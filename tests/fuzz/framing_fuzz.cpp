// Instruments: base/wire codec/registry/framing
// Links: z

#include "codec/registry/framing.h"

#include <algorithm>

#include "fuzz.h"

namespace streammill {
namespace {

void open_and_frame_again(const Frame& frame, bool is_protobuf) {
  const Budget budget = std::make_shared<MemoryBudget>(4 * max_message_bytes);
  Unframer first(budget);
  const Unframer::Opened opened = first.open(frame, is_protobuf);
  if (!opened.fault.empty()) return;
  require(opened.indexes.empty() != is_protobuf);

  const std::string again = frame_prefix(frame.id, opened.indexes).append(opened.payload);
  const std::optional<Frame> reframed = frame_of_prefix(again);
  require(reframed && reframed->id == frame.id);
  Unframer second(budget);
  const Unframer::Opened reopened = second.open(*reframed, is_protobuf);
  require(reopened.payload == opened.payload);
  require(std::ranges::equal(reopened.indexes, opened.indexes));
}

}  // namespace

void fuzz(std::string_view input) {
  std::optional<Frame> frame = frame_of_prefix(input);
  if (!frame) return;
  open_and_frame_again(*frame, false);
  open_and_frame_again(*frame, true);
  if (frame->id.kind == SchemaId::Kind::glue) {
    require(SchemaId::of_glue(frame->id.text()) == frame->id);
  } else {
    frame->header_rest = frame->body;
    open_and_frame_again(*frame, true);
  }
}

}  // namespace streammill

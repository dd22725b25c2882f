#include "read/stretch_stream.h"

#include <utility>

#include "read/whole_ranges.h"

namespace streammill {
namespace {

DecodeOptions named_by(const Broker& broker, DecodeOptions options) {
  options.naming = broker.naming();
  return options;
}

}  // namespace

StretchStream::StretchStream(Broker& broker, const ReadOptions& options, const Stretch& stretch,
                             const lake::Schema& columns, Gaps gaps, Call::Options call)
    : selection_(options.selection),
      end_(stretch.to),
      budget_(options.new_budget()),
      gaps_(std::move(gaps)),
      call_(std::move(call)),
      meter_(call_, nullptr),
      columns_(columns, named_by(broker, options.decode)),
      open_(broker, stretch, budget_, gaps_, call_) {
  if (open_.ranges.empty()) return;
  source_ = as_they_arrive(scan_.emplace(*open_.reader, selection_, meter_, call_), open_.ranges);
  chunks_.emplace(*source_, end_.topic, columns_.decode_options(), budget_,
                  columns_.needs_messages());
}

std::shared_ptr<arrow::RecordBatch> StretchStream::next() {
  if (!chunks_) return nullptr;
  call_.renew();
  if (std::optional<Decoded> decoded = chunks_->next(call_)) {
    return columns_.fit(std::move(decoded->chunk), decoded->messages.messages);
  }
  // Reading may go on into a topic that was made again, and not fail.
  if (!end_.may_be_in(open_.reader->present_identity(call_))) {
    gaps_.note_new_topic(end_.topic);
  }
  chunks_.reset();
  source_.reset();
  scan_.reset();
  open_.reader.reset();
  return nullptr;
}

}  // namespace streammill

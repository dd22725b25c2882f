#include "read/stream.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <unistd.h>

#include <tuple>
#include <utility>

#include "base/text.h"
#include "read/job.h"

namespace streammill {
namespace {

/// Without a first pass, the columns must hold whatever rows may come.
ReadOptions for_any_rows(ReadOptions options) {
  options.decode.occasional_columns = options.decode.fixes_columns();
  return options;
}

}  // namespace

struct BatchStream::State {
  State(Broker& broker, const ReadOptions& options, Call::Options call_options)
      : call(std::move(call_options)), job(broker, options, call), topic(job, options) {}

  pid_t process = getpid();
  Call call;
  Job job;
  Topic topic;
  std::optional<Layout> layout;
  Findings surveyed;
  Findings given;
  std::string warning;
  bool ended = false;
  std::unique_ptr<Pass> pass;
  std::optional<Chunks> chunks;
};

BatchStream::BatchStream(Broker& broker, const ReadOptions& options, Call::Options call)
    : state_(std::make_unique<State>(broker, for_any_rows(options), std::move(call))) {
  Topic& topic = state_->topic;
  const DecodeOptions& decode = topic.decode_options();
  Findings& findings = state_->surveyed;
  if (!decode.fixes_columns()) {
    // In the rows' own order, so that the columns come as they would in a read.
    topic.with_settled_filter([&] { findings = topic.survey(decode, Order::streamed); });
  }
  // Fixes the ends now. Fetching waits until a batch is asked for.
  if (decode.fixes_columns()) topic.open(Order::streamed);
  state_->layout.emplace(findings, decode);
  state_->call.observe(nullptr);  // From here the reader sets the pace, so progress is theirs.
}

BatchStream::~BatchStream() {
  // After a fork, the threads that closing would wait for have stayed in the parent.
  if (state_->process != getpid()) std::ignore = state_.release();
}

const std::shared_ptr<arrow::Schema>& BatchStream::schema() const {
  return state_->layout->schema();
}

std::shared_ptr<arrow::RecordBatch> BatchStream::next() {
  State& state = *state_;
  if (state.process != getpid()) {
    throw Error(ErrorCode::invalid_argument,
                "this scan was begun before a fork. Begin another in this process.");
  }
  if (state.ended) return nullptr;
  state.call.renew();
  std::optional<Decoded> decoded;
  try {
    if (!state.chunks) {
      state.pass = state.topic.open(Order::streamed);
      state.chunks.emplace(*state.pass->source, state.topic.name(), state.topic.decode_options(),
                           state.job.budget);
    }
    decoded = state.chunks->next(state.call);
  } catch (const Error& error) {
    if (!cuts_short(error)) throw;
    throw Error(ErrorCode::incomplete_read,
                fmt("the scan of {} stopped short, after {}: {}", in_quotes(state.topic.name()),
                    counted(state.given.rows, "row"), error.what()));
  }
  if (decoded) {
    state.given.include(decoded->chunk.findings);
    state.surveyed.include(decoded->chunk.findings);
    const Layout layout(state.surveyed, state.topic.decode_options());
    if (!layout.schema()->Equals(*schema(), true)) {
      throw Error(ErrorCode::invalid_argument,
                  "the scan met other messages than when it found their types, as with random() "
                  "or now() in where. Give it a schema.");
    }
    return layout.finish(std::move(decoded->chunk));
  }
  state.given.include(state.topic.searched());
  const Layout of_rows_given(state.given, state.topic.decode_options());
  state.warning = state.topic.warning(*state.pass, of_rows_given.warnings());
  state.ended = true;
  state.chunks.reset();
  state.pass.reset();
  return nullptr;
}

std::string BatchStream::warning() const { return state_->warning; }

}  // namespace streammill

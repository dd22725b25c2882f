#include "broker/nats/acknowledge.h"

#include <algorithm>
#include <span>

#include "base/backoff.h"
#include "base/text.h"
#include "broker/nats/diagnosis.h"
#include "broker/nats/transfer.h"

namespace streammill::nats {
namespace {

class Acknowledger {
 public:
  Acknowledger(Session& session, const Stream& stream, const Document& info, Call& call)
      : connection_(&session.connection(call)),
        pulls_(*connection_, stream, info),
        call_(&call),
        name_(info.text("name")),
        ack_prefix_(fmt("$JS.ACK.{}.{}", stream.name, name_)),
        needs_acks_(info.text("config.ack_policy") != "none"),
        delivered_(info.number("delivered.stream_seq")),
        counted_(info.number("ack_floor.consumer_seq")) {}

  /// `messages` are the consumer's next ones.
  void pass(std::span<const Message> messages) {
    Backoff backoff(*call_);
    // Those that another client took but left unacknowledged may not come again for long.
    for (; !messages.empty() && messages.front().offset <= delivered_;
         messages = messages.subspan(1)) {
      acknowledge(fmt("{}.1.{}.{}.0.0", ack_prefix_, messages.front().offset, ++counted_));
    }
    for (confirm(); !messages.empty(); confirm()) {
      const std::int64_t before = delivered_;
      pull(std::ssize(messages), messages.back().offset);
      messages = {std::ranges::upper_bound(messages, delivered_, {}, &Message::offset),
                  messages.end()};
      if (delivered_ > before) {
        backoff = Backoff(*call_);
      } else if (backoff.gives_up(lookup_patience.all_down)) {
        throw Error(ErrorCode::broker,
                    fmt("cannot move group {} past offset {}, which its consumer does not deliver. "
                        "Check that it is not paused, and read again.",
                        in_quotes(name_), messages.front().offset));
      } else {
        backoff.wait();
      }
    }
  }

 private:
  void pull(std::int64_t count, std::int64_t last) {
    pulls_.request(count, std::nullopt);
    for (Duration heard = call_->elapsed(); pulls_.state() == Pulls::State::under_way;) {
      exchange(heard);
      while (const std::optional<Pulls::Pulled> pulled = pulls_.next()) {
        const std::int64_t sequence = pulled->stamp.stream_sequence;
        delivered_ = std::max(delivered_, sequence);
        if (sequence <= last) {
          acknowledge(pulled->message.reply);
        } else {
          // It came in place of one that was deleted a moment ago.
          connection_->publish(pulled->message.reply, "", "-NAK");
        }
      }
    }
  }

  void acknowledge(std::string_view subject) {
    if (!needs_acks_) return;
    if (!held_.empty()) connection_->publish(held_, "", "+ACK");
    held_ = subject;
  }

  /// The server takes acknowledgements in order, so it need confirm only the last.
  void confirm() {
    if (held_.empty()) return;
    const std::int64_t question = connection_->ask(std::exchange(held_, {}), "+ACK");
    for (Duration heard = call_->elapsed();; exchange(heard)) {
      while (const std::optional<Frame> answer = connection_->next()) {
        if (!connection_->answers(*answer, question)) continue;
        if (status_of(answer->header_block).code == 0) return;
        throw Error(
            ErrorCode::broker,
            fmt("group {} went away while it was being moved. Read again.", in_quotes(name_)));
      }
    }
  }

  void exchange(Duration& heard) {
    if (connection_->exchange(Call::wait_slice)) heard = call_->elapsed();
    call_->check();
    if (call_->expired()) throw timeout_error(connection_->server().name, *call_);
    const Duration silent = call_->elapsed() - heard;
    if (silent >= lookup_patience.silent) throw connection_->silence(silent);
  }

  Connection* connection_;
  Pulls pulls_;
  Call* call_;
  std::string name_;
  std::string ack_prefix_;
  bool needs_acks_;
  std::int64_t delivered_;
  /// No more than the consumer's own number for the last message acknowledged.
  std::int64_t counted_;
  std::string held_;
};

}  // namespace

void acknowledge_before(Session& session, const StoredTopic& topic, const Document& info,
                        std::int64_t sequence, Call& call) {
  const std::int64_t from = std::max(first_unacknowledged(info, topic.stream), topic.stream.first);
  if (from >= sequence) return;
  // Sequences have holes, so only another look at the messages tells how many to take.
  Transfer scout(session, topic, {.from = from, .to = sequence, .from_oldest = true},
                 Bytes::unlimited().budget());
  Session own(session.pool());
  Acknowledger acknowledger(own, topic.stream, info, call);
  for (bool done = false; !done;) {
    const Delivery delivery = *scout.poll(true, call);
    acknowledger.pass(delivery.batch.messages);
    done = delivery.done;
  }
}

bool has_acknowledged_out_of_order(Session& session, const StoredTopic& topic, const Document& info,
                                   Call& call) {
  const std::int64_t waiting = info.number("num_ack_pending");
  const std::int64_t from = std::max(first_unacknowledged(info, topic.stream), topic.stream.first);
  const std::int64_t to = std::min(info.number("delivered.stream_seq") + 1, topic.stream.end);
  if (waiting == 0 || to - from <= waiting) return false;
  // The consumer's own numbers count redeliveries too, so the messages are counted instead.
  Transfer scout(session, topic, {.from = from, .to = to, .from_oldest = true},
                 Bytes::unlimited().budget());
  for (std::int64_t seen = 0;;) {
    const Delivery delivery = *scout.poll(true, call);
    seen += std::ssize(delivery.batch.messages);
    if (seen > waiting || delivery.done) return seen > waiting;
  }
}

/// A purge leaves it at the stream's first message, having passed more than it delivered.
bool may_have_been_purged(const Document& info, const Stream& stream) {
  // These limits leave one that has missed nothing in the same state, as a matter of course.
  const std::int64_t most = stream.info.number("config.max_msgs");
  if (stream.info.number("config.max_age") > 0 || stream.subject_limit() > 0 ||
      (most > 0 && stream.info.number("state.messages") >= most)) {
    return false;
  }
  const std::int64_t delivered = info.number("delivered.consumer_seq");
  const std::int64_t start = std::max<std::int64_t>(info.number("config.opt_start_seq"), 1);
  return delivered > 0 && first_unacknowledged(info, stream) == stream.first &&
         start + delivered < stream.first;
}

std::int64_t first_unacknowledged(const Document& info, const Stream& stream) {
  const bool waits = info.number("num_ack_pending") > 0;
  const std::int64_t floor = info.number(waits ? "ack_floor.stream_seq" : "delivered.stream_seq");
  const std::int64_t sequence = std::max(floor + 1, info.number("config.opt_start_seq"));
  // One that has yet to acknowledge anything starts wherever the stream does.
  return info.number("ack_floor.consumer_seq") == 0 ? std::max(sequence, stream.first) : sequence;
}

}  // namespace streammill::nats

#include "broker/pulsar/pulsar_writer.h"

#include <algorithm>
#include <deque>
#include <random>
#include <utility>

#include "base/bytes.h"
#include "base/text.h"
#include "broker/pulsar/entry_builder.h"
#include "broker/pulsar/handle.h"
#include "broker/pulsar/topics.h"

namespace streammill::pulsar {
namespace {

// The batches of Java's client.
constexpr std::size_t usual_entry_bytes = 128 * kibibyte;
constexpr std::size_t most_entry_messages = 1000;
/// Enough to fill a slow link's pipeline, and little enough to leave few rows in doubt.
constexpr std::size_t most_unanswered_bytes = 16 * mebibyte;

/// Never sends an entry twice, as a topic stores both copies unless it has deduplication on. So a
/// connection is made again only if it was lost with nothing unanswered.
class PulsarWriter final : public Writer {
 public:
  PulsarWriter(SessionPool::Lease session, const std::string& topic, Call& call)
      : session_(std::move(session)),
        topic_(find_topic(*session_, topic, call)),
        action_("write to topic " + in_quotes(topic)),
        lanes_(topic_.partitions.size()),
        first_lane_(std::random_device()()) {
    open_producers(lookup_patience, call);
    for (const Lane& lane : lanes_) {
      const std::int64_t limit = lane.producer->connection().welcome().number;
      if (limit > 0) size_limit_ = std::min(size_limit_, static_cast<std::size_t>(limit));
    }
  }

  [[nodiscard]] std::optional<Error> objection(const MessageFields& message) const override {
    for (const Header& header : message.headers) {
      if (header.value && is_utf8(header.name) && is_utf8(*header.value)) continue;
      return Error(ErrorCode::invalid_argument,
                   fmt("has a header {} that is null or not text, as Pulsar's properties must be. "
                       "Leave it out, or encode it.",
                       in_quotes(header.name)));
    }
    const std::size_t size = EntryBuilder::most_bytes(message);
    if (size <= size_limit_) return std::nullopt;
    return Error(ErrorCode::limit_exceeded,
                 fmt("takes {} bytes, over the broker's limit of {}. Make it smaller, or raise the "
                     "broker's maxMessageSize.",
                     with_commas(static_cast<std::int64_t>(size)),
                     with_commas(static_cast<std::int64_t>(size_limit_))));
  }

  [[nodiscard]] Kept kept() const override { return {.timestamps = false}; }

  void send(MessageBatch batch, Call& call) override {
    wait_until([this] { return unanswered_bytes_ < most_unanswered_bytes; }, call);
    const std::size_t entry_bytes = std::min(usual_entry_bytes, size_limit_ / 2);
    for (const Message& message : batch.messages) {
      const std::optional<Key> key =
          message.key() ? std::optional(Key(*message.key())) : std::nullopt;
      const std::size_t number = fates_.size();
      // Without a key, a stretch for each partition in turn.
      Lane& lane =
          lanes_[(key ? key->hash() : first_lane_ + number / most_entry_messages) % lanes_.size()];
      if (lane.builder.size() + message.size() > entry_bytes) seal(lane);
      lane.builder.add(message, key);
      lane.gathered.push_back(number);
      fates_.push_back(Fate::not_written);
      if (lane.gathered.size() == most_entry_messages) seal(lane);
    }
    transmit();
  }

  void flush(Call& call) override {
    for (Lane& lane : lanes_) seal(lane);
    wait_until([this] { return unanswered_bytes_ == 0; }, call);
  }

  std::vector<Fate> abandon(Duration patience) override {
    const auto may_be_answered = [](const Lane& lane) {
      return !lane.sent.empty() && !lane.producer->lost();
    };
    for (const Call clock;;) {
      take_answers();
      if (std::ranges::none_of(lanes_, may_be_answered) || clock.elapsed() >= patience) break;
      session_->exchange();
    }
    // The rest of a half-sent entry must not go out with a later call.
    for (const Lane& lane : lanes_) {
      if (!lane.sent.empty()) lane.producer->connection().close("a write was abandoned");
    }
    return fates_;
  }

 private:
  struct Sealed {
    std::int64_t sequence = 0;
    /// Its messages' places in the order of sending.
    std::vector<std::size_t> numbers;
    std::size_t size = 0;
    std::string bytes;

    /// A receipt names its first message, but most refusals name its last.
    [[nodiscard]] bool is_answered_by(const Reply& answer) const {
      return answer.number >= sequence && answer.number < sequence + std::ssize(numbers);
    }
  };

  /// The way to one partition.
  struct Lane {
    std::unique_ptr<Handle> producer;
    std::string producer_name;
    EntryBuilder builder;
    std::vector<std::size_t> gathered;
    std::deque<Sealed> waiting;
    std::deque<Sealed> sent;
  };

  void open_producers(Patience patience, Call& call) {
    session_->retrying(patience, call, [&] {
      std::vector<Lane*> opening;
      std::vector<std::string> topics;
      for (std::size_t i = 0; i < lanes_.size(); ++i) {
        Lane& lane = lanes_[i];
        if (!lane.sent.empty() || (lane.producer && !lane.producer->lost())) continue;
        opening.push_back(&lane);
        topics.push_back(topic_.partitions[i]);
      }
      // A producer creates its topic, so it must not follow one that was let go for deletion.
      if (lanes_.front().producer) find_topic(*session_, topic_.name, call);
      Handles producers;
      std::vector<Request> requests;
      for (std::shared_ptr<Connection>& owner : session_->owners(topics, action_, call)) {
        const Handle& producer = *producers.emplace_back(
            std::make_unique<Handle>(std::move(owner), Handle::Role::producer));
        requests.push_back(
            producer.request(commands::producer(producer.id(), topics[requests.size()])));
      }
      const std::vector<Reply> replies = session_->demand(requests, action_, call);
      for (std::size_t i = 0; i < opening.size(); ++i) {
        opening[i]->producer = std::move(producers[i]);
        opening[i]->producer_name = replies[i].text;
      }
    });
  }

  void seal(Lane& lane) {
    if (lane.gathered.empty()) return;
    Sealed& entry = lane.waiting.emplace_back(
        Sealed{.sequence = lane.builder.sequence(), .numbers = std::exchange(lane.gathered, {})});
    // The broker's search by time needs stamps that never fall.
    last_stamp_ = std::max(last_stamp_, wall_clock_now());
    entry.bytes = lane.builder.finish(lane.producer_name, last_stamp_);
    entry.size = entry.bytes.size();
    unanswered_bytes_ += entry.size;
  }

  /// An entry at a time, so that what a full socket holds back is known not to be written.
  void transmit() {
    for (Lane& lane : lanes_) {
      Connection& connection = lane.producer->connection();
      while (!lane.waiting.empty() && !lane.producer->lost() && connection.all_sent()) {
        Sealed& entry = lane.sent.emplace_back(std::move(lane.waiting.front()));
        lane.waiting.pop_front();
        set_fate(entry, Fate::in_doubt);
        connection.send(
            commands::send(lane.producer->id(), entry.sequence, std::ssize(entry.numbers)),
            std::exchange(entry.bytes, {}));
        connection.flush();
      }
    }
  }

  void set_fate(const Sealed& entry, Fate fate) {
    for (const std::size_t number : entry.numbers) fates_[number] = fate;
  }

  void take_answers() {
    for (Lane& lane : lanes_) {
      for (auto& inbox = lane.producer->inbox(); !inbox.empty(); inbox.pop_front()) {
        const Reply& answer = inbox.front();
        const auto entry = std::ranges::find_if(
            lane.sent, [&answer](const Sealed& each) { return each.is_answered_by(answer); });
        if (entry == lane.sent.end()) continue;
        if (!answer.refusal) {
          set_fate(*entry, Fate::written);
        } else if (answer.refusal != Refusal::persistence && answer.refusal != Refusal::unknown) {
          set_fate(*entry, Fate::not_written);
        }
        if (answer.refusal && !refusal_) refusal_ = answer;
        unanswered_bytes_ -= entry->size;
        lane.sent.erase(entry);
      }
    }
  }

  void check_producers(Call& call) {
    if (refusal_) session_->accept(*refusal_, action_);
    bool any_lost = false;
    for (const Lane& lane : lanes_) {
      if (!lane.sent.empty()) lane.producer->require();
      any_lost = any_lost || lane.producer->lost();
    }
    if (any_lost) open_producers(transfer_patience, call);
  }

  template <class Condition>
  void wait_until(const Condition& is_met, Call& call) {
    session_->set_patience(transfer_patience);
    session_->exchange(Duration::zero());
    for (Duration since = call.elapsed();;) {
      const std::size_t before = unanswered_bytes_;
      take_answers();
      if (!refusal_ && is_met()) return;
      check_producers(call);
      if (unanswered_bytes_ < before) since = call.elapsed();
      session_->check(since, call);
      transmit();
      session_->exchange();
    }
  }

  SessionPool::Lease session_;
  Topic topic_;
  std::string action_;
  std::vector<Lane> lanes_;
  std::size_t first_lane_;
  std::size_t size_limit_ = 2 * max_message_bytes;
  TimePoint last_stamp_;
  /// Of the entries that are waiting or sent.
  std::size_t unanswered_bytes_ = 0;
  std::optional<Reply> refusal_;
  std::vector<Fate> fates_;
};

}  // namespace

std::unique_ptr<Writer> open_writer(SessionPool::Lease session, const std::string& topic,
                                    Call& call) {
  return std::make_unique<PulsarWriter>(std::move(session), topic, call);
}

}  // namespace streammill::pulsar

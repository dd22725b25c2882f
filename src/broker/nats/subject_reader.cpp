#include "broker/nats/subject_reader.h"

#include <algorithm>

#include "base/text.h"
#include "broker/lookups.h"
#include "broker/nats/diagnosis.h"
#include "broker/nats/streams.h"
#include "broker/nats/subjects.h"

namespace streammill::nats {
namespace {

// A position is the next offset, as for a stream, then this and the subscription's name.
constexpr std::string_view position_mark = "live:";
constexpr Duration ping_after = std::chrono::seconds(5);

class SubjectReader final : public Reader {
 public:
  SubjectReader(Pool& pool, const ReaderOptions& options, Call& call)
      : lookups_(pool),
        subject_(options.topic),
        ids_(choose_partitions({0}, options)),
        connection_(pool.acquire(call)),
        subscription_(connection_->subscribe(subject_)),
        batch_(options.budget) {
    std::vector<std::string> streams;
    try {
      streams = stream_names(lookups_, "", call);
      may_become_stream_ = is_name(subject_);
    } catch (const NoJetStream&) {
      may_become_stream_ = false;
    }
    warning_ = fmt("No stream stores {}, so this gives only what is sent while it is subscribed.{}",
                   in_quotes(subject_), did_you_mean(subject_, streams));
    // Messages may come before the answer, and are kept.
    for (const std::int64_t ping = connection_->ping(); connection_->pongs() < ping;) {
      receive(call);
      if (call.expired()) throw timeout_error(connection_->server().name, call);
    }
  }

  [[nodiscard]] const std::vector<PartitionId>& partitions() const override { return ids_; }

  [[nodiscard]] std::string topic_identity() const override { return ""; }

  [[nodiscard]] std::string warning() const override { return warning_; }

  Position position_of(PartitionId /*partition*/, std::string_view /*offset*/,
                       Call& /*call*/) override {
    throw no_history();
  }

  [[nodiscard]] Position end_of(PartitionId /*partition*/) const override { return at(1); }

  Continuity continuity(PartitionId /*partition*/, const Position& position,
                        Call& /*call*/) override {
    if (position == at(next_)) return {};
    if (!is_subject_position(position) && position != to_position(to_sequence(position))) {
      throw foreign_position(subject_);
    }
    return {.state = Continuity::State::unknown,
            .detail = "the present: no stream stores it, so whatever was sent meanwhile is gone"};
  }

  [[nodiscard]] Position position_after(const Message& message) const override {
    return at(message.offset + 1);
  }

  std::vector<std::optional<Position>> locate(std::span<const TimeQuery> /*queries*/,
                                              Call& /*call*/) override {
    throw no_history();
  }

  std::vector<TailStart> tails(std::span<const TailQuery> /*queries*/, Call& /*call*/) override {
    throw no_history();
  }

  RangeStart assign(const Range& range) override {
    const auto* from = std::get_if<Position>(&range.from);
    if (from == nullptr || !std::holds_alternative<Never>(range.to)) throw no_history();
    next_ = std::max(next_, to_sequence(*from));
    return {.position = at(next_)};
  }

  void drop(PartitionId /*partition*/) override {}

  std::vector<Delivery> poll(Call& call) override {
    if (process_ != getpid()) failure_ = lost("the process forked.");
    try {
      if (batch_.empty() && !failure_) receive(call);
    } catch (const Error& error) {
      if (!connection_->retired()) throw;
      failure_ = error.code() == ErrorCode::unreachable ? lost(error.what()) : error;
    }
    std::vector<Delivery> deliveries;
    if (batch_.empty()) {
      // What arrived before a failure has been delivered by now.
      if (failure_) throw Error(*failure_);
      check_for_stream(call);
      return deliveries;
    }
    MessageBatch batch = batch_.take();
    for (Message& message : batch.messages) message.offset = next_++;
    deliveries.push_back({.batch = std::move(batch), .next = at(next_)});
    return deliveries;
  }

 private:
  [[nodiscard]] Position at(std::int64_t offset) const {
    return {fmt("{}{}{}", to_position(offset).bytes, position_mark, name_)};
  }

  [[nodiscard]] Error no_history() const {
    return {ErrorCode::topic_not_found,
            fmt("no stream stores {}, so it has no history to read. Follow it from now, or check "
                "the name with topics() or `streammill topics`.",
                in_quotes(subject_))};
  }

  [[nodiscard]] Error lost(std::string_view cause) const {
    return {ErrorCode::unreachable,
            fmt("messages of {} may have been missed, as no stream stores it and its subscription "
                "ended: {}",
                in_quotes(subject_), cause)};
  }

  /// A stream that takes this name may store quite other subjects, which would go unseen.
  void check_for_stream(Call& call) {
    const auto now = std::chrono::steady_clock::now();
    if (!may_become_stream_ || now - last_checked_ < ping_after) return;
    last_checked_ = now;
    if (!find_stream(lookups_, subject_, call)) return;
    throw Error(ErrorCode::offset_out_of_range,
                fmt("{} has become a stream. Follow it again.", in_quotes(subject_)));
  }

  void receive(Call& call) {
    call.check();
    const Duration began = call.elapsed();
    const bool heard = connection_->exchange(Call::wait_slice);
    const std::int64_t now = wall_clock_now().time_since_epoch().count();
    while (const std::optional<Frame> message = connection_->next()) {
      if (message->subscription != subscription_) continue;
      parse_headers(message->header_block, headers_);
      batch_.append({.timestamp_ms = now,
                     .key = message->subject,
                     .value = message->body,
                     .headers = headers_});
    }
    // A quiet subject and a server that has gone sound alike, so ask now and then.
    silent_ = heard ? Duration::zero() : silent_ + (call.elapsed() - began);
    if (silent_ >= ping_after && connection_->pongs() >= last_ping_) {
      last_ping_ = connection_->ping();
    }
    if (silent_ < lookup_patience.silent) return;
    connection_->retire();
    throw connection_->silence(silent_);
  }

  Session lookups_;
  std::string subject_;
  std::string warning_;
  bool may_become_stream_ = false;
  std::chrono::steady_clock::time_point last_checked_ = std::chrono::steady_clock::now();
  std::vector<PartitionId> ids_;
  /// It does not go back to the pool, as closing it is the surest way to unsubscribe.
  std::unique_ptr<Connection> connection_;
  std::int64_t subscription_;
  std::string name_ = unique_name();
  pid_t process_ = getpid();
  BatchBuilder batch_;
  std::vector<Header> headers_;
  std::int64_t next_ = 1;
  Duration silent_{0};
  std::int64_t last_ping_ = 0;
  std::optional<Error> failure_;
};

}  // namespace

std::unique_ptr<Reader> open_subject_reader(Pool& pool, const ReaderOptions& options, Call& call) {
  return std::make_unique<SubjectReader>(pool, options, call);
}

bool is_subject_position(const Position& position) {
  return position.bytes.find(position_mark, sizeof(std::int64_t)) == sizeof(std::int64_t);
}

}  // namespace streammill::nats

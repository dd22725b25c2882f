#include "broker/kafka/kafka_reader.h"

#include <algorithm>
#include <exception>
#include <limits>
#include <map>
#include <utility>

#include "base/numbers.h"
#include "base/text.h"
#include "broker/kafka/errors.h"
#include "broker/kafka/fetch_queues.h"
#include "broker/kafka/metadata.h"
#include "broker/kafka/offsets.h"
#include "broker/lookups.h"

namespace streammill::kafka {
namespace {

constexpr std::int64_t never = std::numeric_limits<std::int64_t>::max();

std::optional<std::string_view> view_of(const void* bytes, std::size_t size) {
  if (bytes == nullptr) return std::nullopt;
  return std::string_view(static_cast<const char*>(bytes), size);
}

/// Uses librdkafka's simple consumer, which has no group at all. The usual one looks up a
/// coordinator, which needs rights on a group and makes a new cluster create its offsets topic.
class KafkaReader final : public Reader {
 public:
  KafkaReader(ConnectionPool::Lease connection, const ReaderOptions& options, Call& call)
      : connection_(std::move(connection)), name_(options.topic), follows_(options.follow) {
    const std::vector<OffsetSpan> spans = look_up(options, call);
    if (follows_) identity_ = topic_id(*connection_, name_, call);
    // After the metadata, so that librdkafka knows the leaders at once.
    topic_.reset(rd_kafka_topic_new(connection_->handle(), name_.c_str(), nullptr));
    if (!topic_) throw request_error(rd_kafka_last_error(), "read topic " + in_quotes(name_));
    queues_ = std::make_unique<FetchQueues>(
        connection_->handle(), ids_.size(),
        [this](const rd_kafka_message_t& message) { on_message(message); });
    for (std::size_t i = 0; i < ids_.size(); ++i) {
      partitions_.emplace(
          ids_[i],
          Partition{
              .id = ids_[i], .queue = queues_->of(i), .span = spans[i], .batch{options.budget}});
    }
    for (const auto& [id, end] : options.ends) partitions_.at(id).span.end = to_offset(end);
  }

  KafkaReader(const KafkaReader&) = delete;
  KafkaReader& operator=(const KafkaReader&) = delete;
  KafkaReader(KafkaReader&&) = delete;
  KafkaReader& operator=(KafkaReader&&) = delete;

  ~KafkaReader() override {
    for (auto& [id, partition] : partitions_) stop_fetching(partition);
  }

  [[nodiscard]] const std::vector<PartitionId>& partitions() const override { return ids_; }

  [[nodiscard]] std::string topic_identity() const override { return identity_; }

  std::string present_identity(Call& call) override { return topic_id(*connection_, name_, call); }

  Position position_of(PartitionId partition, std::string_view offset, Call& call) override {
    const std::int64_t number = to_number<std::int64_t>(offset).value_or(-1);
    if (number < 0) {
      throw Error(ErrorCode::invalid_argument,
                  fmt("{} is not an offset. Give a whole number from 0 up, or 'earliest'.",
                      in_quotes(offset)));
    }
    if (const Continuity gap = continuity(partition, to_position(number), call);
        gap.state == Continuity::State::lost) {
      throw Error(ErrorCode::offset_out_of_range,
                  fmt("cannot start {}[{}] at {}. Choose an offset in that range, or 'earliest'.",
                      name_, partition, gap.detail));
    }
    return to_position(number);
  }

  [[nodiscard]] Position end_of(PartitionId partition) const override {
    return to_position(partitions_.at(partition).span.end);
  }

  Continuity continuity(PartitionId partition, const Position& position, Call& call) override {
    if (position.bytes.size() != sizeof(std::int64_t)) throw foreign_position(name_);
    const OffsetSpan span = partitions_.at(partition).span;
    const std::int64_t offset = to_offset(position);
    if (offset >= span.first && offset <= span.end) return {};
    if (offset > span.end) {
      // Other clients may read, and commit, past a transaction that is still open.
      OffsetLookup written(*connection_, name_, {{partition, RD_KAFKA_OFFSET_SPEC_LATEST}},
                           RD_KAFKA_ISOLATION_LEVEL_READ_UNCOMMITTED);
      if (offset <= written.await(call).front()) return {};
    }
    return {.state = Continuity::State::lost,
            .detail = fmt("offset {}: it runs from offset {} to its end at {}{}", offset,
                          span.first, span.end, removed_offsets(offset, span.first))};
  }

  [[nodiscard]] Position position_after(const Message& message) const override {
    return to_position(message.offset + 1);
  }

  std::vector<std::optional<Position>> locate(std::span<const TimeQuery> queries,
                                              Call& call) override {
    if (queries.empty()) return {};
    std::vector<OffsetQuery> asked;
    for (const TimeQuery& query : queries) {
      // Negative times would be read as "earliest" and "latest".
      asked.push_back({.partition = query.partition,
                       .time = std::max<std::int64_t>(query.time.time_since_epoch().count(), 0)});
    }
    const std::vector<std::int64_t> offsets = OffsetLookup(*connection_, name_, asked).await(call);
    const bool unanswered = std::ranges::max(offsets) < 0 && !has_time_index(call);
    std::vector<std::optional<Position>> positions;
    for (std::size_t i = 0; i < offsets.size(); ++i) {
      const OffsetSpan span = partitions_.at(queries[i].partition).span;
      const std::int64_t offset = unanswered ? span.first : offsets[i];
      positions.push_back(offset >= 0 && offset < span.end
                              ? std::optional(to_position(std::max(offset, span.first)))
                              : std::nullopt);
    }
    return positions;
  }

  std::vector<TailStart> tails(std::span<const TailQuery> queries, Call& /*call*/) override {
    std::vector<TailStart> starts;
    for (const TailQuery& query : queries) {
      const std::int64_t first = partitions_.at(query.partition).span.first;
      const std::int64_t start = std::max({first, to_offset(query.before) - query.messages,
                                           query.not_before ? to_offset(*query.not_before) : 0});
      starts.push_back({.position = to_position(start), .is_earliest = start == first});
    }
    return starts;
  }

  RangeStart assign(const Range& range) override {
    Partition& partition = partitions_.at(range.partition);
    const auto* to = std::get_if<Position>(&range.to);
    partition.end = to != nullptr ? to_offset(*to) : partition.span.end;
    const std::int64_t known_end = partition.end;
    if (std::holds_alternative<Never>(range.to)) partition.end = never;
    partition.next = partition.span.first;
    if (const auto* from = std::get_if<Position>(&range.from)) partition.next = to_offset(*from);
    if (partition.next >= partition.end) {
      mark_advanced(partition);
    } else if (rd_kafka_consume_start_queue(topic_.get(), partition.id, partition.next,
                                            partition.queue) == 0) {
      partition.fetching = true;
    } else {
      throw request_error(rd_kafka_last_error(), reading(partition));
    }
    return {.position = to_position(partition.next),
            .expected_messages = std::max<std::int64_t>(known_end - partition.next, 0)};
  }

  void drop(PartitionId id) override {
    Partition& partition = partitions_.at(id);
    stop_fetching(partition);
    partition.advanced = false;
    std::erase(advanced_, &partition);
  }

  std::vector<Delivery> poll(Call& call) override {
    Wait wait(*connection_, call, transfer_patience);
    for (bool waited = false; advanced_.empty(); waited = true) {
      // What arrived before a failure has been delivered by now.
      if (failure_) std::rethrow_exception(failure_);
      if (waited && follows_) {
        check_while_idle(call);
        return {};
      }
      wait.check();
      queues_->serve();
    }
    wait.answered();
    std::vector<Delivery> deliveries;
    for (Partition* partition : std::exchange(advanced_, {})) {
      const bool done = partition->next >= partition->end;
      if (done) stop_fetching(*partition);
      partition->advanced = false;
      deliveries.push_back(
          {.partition = partition->id,
           .batch = partition->batch.take(),
           .next = to_position(partition->next),
           .done = done,
           .times_rise = partition->stamped_by == RD_KAFKA_TIMESTAMP_LOG_APPEND_TIME,
           .behind = behind(*partition)});
      // A thousand finished partitions must not each keep a block.
      if (done) partition->batch.release_block();
    }
    return deliveries;
  }

 private:
  struct Partition {
    PartitionId id = 0;
    rd_kafka_queue_t* queue = nullptr;
    OffsetSpan span;
    BatchBuilder batch;
    /// What is left of the assigned range.
    std::int64_t next = 0;
    std::int64_t end = 0;
    bool fetching = false;
    bool advanced = false;
    rd_kafka_timestamp_type_t stamped_by = RD_KAFKA_TIMESTAMP_NOT_AVAILABLE;
    /// Since the last message.
    int failed_fetches = 0;
  };

  /// Finds the partitions and their spans, in one round trip if they are those of the last read.
  std::vector<OffsetSpan> look_up(const ReaderOptions& options, Call& call) {
    Connection::LastRead& last = connection_->last_read;
    std::optional<SpanLookup> guess;
    if (last.topic == name_) guess.emplace(*connection_, name_, last.partitions);
    last.topic.clear();
    ids_ = choose_partitions(describe_topic(*connection_, name_, call).partition_ids(), options);
    if (!guess || ids_ != last.partitions) guess.emplace(*connection_, name_, ids_);
    last = {.topic = name_, .partitions = ids_};
    return guess->await(call);
  }

  [[nodiscard]] std::int64_t behind(const Partition& partition) const {
    std::int64_t end = partition.end;
    if (end == never) {
      // As the last fetch had them, or negative.
      std::int64_t first = 0;
      end = partition.next;
      rd_kafka_get_watermark_offsets(connection_->handle(), name_.c_str(), partition.id, &first,
                                     &end);
    }
    return std::max<std::int64_t>(end - partition.next, 0);
  }

  /// A quiet topic and a broker that has gone sound alike, so a follower asks now and then.
  void check_while_idle(Call& call) {
    constexpr std::chrono::seconds interval{5};
    call.check();
    const auto now = std::chrono::steady_clock::now();
    if (now - last_asked_ < interval) return;
    SpanLookup(*connection_, name_, {ids_.front()}).await(call);
    last_asked_ = now;
  }

  void on_message(const rd_kafka_message_t& message) {
    if (failure_) return;
    try {
      receive(message);
    } catch (...) {
      failure_ = std::current_exception();
    }
  }

  void receive(const rd_kafka_message_t& message) {
    if (current_ == nullptr || current_->id != message.partition) {
      const auto found = partitions_.find(message.partition);
      if (found == partitions_.end()) {
        throw request_error(message.err, "read topic " + in_quotes(name_));
      }
      current_ = &found->second;
    }
    Partition& partition = *current_;
    if (!partition.fetching || partition.next >= partition.end) return;
    const bool at_end_of_partition = message.err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
    if (message.err != RD_KAFKA_RESP_ERR_NO_ERROR && !at_end_of_partition) {
      if (may_recover(partition, message.err)) return;
      throw fetch_error(partition, message.err);
    }
    partition.failed_fetches = 0;
    if (message.offset >= partition.end) {
      partition.next = partition.end;
    } else if (at_end_of_partition) {
      // Short of a range's end, this is a lagging replica or a new leader: more is to come.
      if (partition.end != never || message.offset <= partition.next) return;
      partition.next = message.offset;  // Past markers and aborted messages.
    } else if (message.offset >= partition.next) {
      copy(message, partition);
      partition.next = message.offset + 1;
    }
    mark_advanced(partition);
  }

  /// librdkafka reports these, as when a broker's remote storage stumbles, and then fetches again.
  static bool may_recover(Partition& partition, rd_kafka_resp_err_t code) {
    constexpr int most_failures = 30;
    return (code == RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT || code == RD_KAFKA_RESP_ERR_UNKNOWN) &&
           ++partition.failed_fetches < most_failures;
  }

  void copy(const rd_kafka_message_t& message, Partition& partition) {
    headers_.clear();
    rd_kafka_headers_t* headers = nullptr;
    const rd_kafka_resp_err_t code = rd_kafka_message_headers(&message, &headers);
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) {
      const char* name = nullptr;
      const void* value = nullptr;
      std::size_t size = 0;
      while (rd_kafka_header_get_all(headers, headers_.size(), &name, &value, &size) ==
             RD_KAFKA_RESP_ERR_NO_ERROR) {
        headers_.push_back({.name = name, .value = view_of(value, size)});
      }
    } else if (code != RD_KAFKA_RESP_ERR__NOENT) {
      throw request_error(code, fmt("{} at offset {}", reading(partition), message.offset));
    }
    partition.batch.append(MessageFields{
        .partition = partition.id,
        .offset = message.offset,
        .timestamp_ms = std::max(rd_kafka_message_timestamp(&message, &partition.stamped_by),
                                 Message::no_timestamp),
        .key = view_of(message.key, message.key_len),
        .value = view_of(message.payload, message.len),
        .headers = headers_});
  }

  [[nodiscard]] std::string reading(const Partition& partition) const {
    return fmt("read partition {} of topic {}", partition.id, in_quotes(name_));
  }

  [[nodiscard]] Error fetch_error(const Partition& partition, rd_kafka_resp_err_t code) const {
    if (code != RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET)
      return request_error(code, reading(partition));
    return {ErrorCode::offset_out_of_range,
            fmt("offset {} of {}[{}] was removed while it was being read, probably by retention. "
                "Read again, from a later offset or time if it recurs.",
                partition.next, name_, partition.id)};
  }

  /// A broker with no time index, as librdkafka's mock is, says "no such message" to any time.
  bool has_time_index(Call& call) {
    for (const auto& [id, partition] : partitions_) {
      if (partition.span.first == partition.span.end) continue;
      return OffsetLookup(*connection_, name_, {{.partition = id, .time = 0}}).await(call)[0] >= 0;
    }
    return true;
  }

  void mark_advanced(Partition& partition) {
    if (!std::exchange(partition.advanced, true)) advanced_.push_back(&partition);
  }

  void stop_fetching(Partition& partition) {
    if (std::exchange(partition.fetching, false)) rd_kafka_consume_stop(topic_.get(), partition.id);
  }

  ConnectionPool::Lease connection_;
  std::string name_;
  bool follows_;
  std::string identity_;
  std::chrono::steady_clock::time_point last_asked_ = std::chrono::steady_clock::now();
  std::vector<PartitionId> ids_;
  TopicHandle topic_;
  std::unique_ptr<FetchQueues> queues_;
  std::map<PartitionId, Partition> partitions_;
  Partition* current_ = nullptr;
  std::vector<Partition*> advanced_;
  std::vector<Header> headers_;
  std::exception_ptr failure_;
};

}  // namespace

Role reader_role() {
  return {.type = RD_KAFKA_CONSUMER,
          .tuning =
              {
                  // A bounded read asks only for what is there. A fetch that waited for more would
                  // hold up every request behind it on the connection.
                  {"fetch.wait.max.ms", "0"},
                  {"fetch.queue.backoff.ms", "1"},
                  {"fetch.error.backoff.ms", "100"},
                  // A larger fetch measures no faster, and must arrive whole on a slow link.
                  {"fetch.max.bytes", "2097152"},
                  // For each of the FetchQueues.
                  {"queued.max.messages.kbytes", "512"},
                  {"receive.message.max.bytes", "1073741824"},
              },
          .required = {{"auto.offset.reset", "error"},
                       {"auto.commit.enable", "false"},
                       {"enable.auto.commit", "false"},
                       {"enable.auto.offset.store", "false"},
                       {"enable.partition.eof", "true"},
                       {"group.id", ""},
                       {"isolation.level", "read_committed"},
                       // A profile raises it for writes. It limits no read, but librdkafka refuses
                       // one above fetch.max.bytes.
                       {"message.max.bytes", "1000000"}}};
}

Role follower_role() {
  Role role = reader_role();
  role.tuning["fetch.wait.max.ms"] = "100";
  return role;
}

std::unique_ptr<Reader> open_reader(ConnectionPool::Lease connection, const ReaderOptions& options,
                                    Call& call) {
  return std::make_unique<KafkaReader>(std::move(connection), options, call);
}

}  // namespace streammill::kafka

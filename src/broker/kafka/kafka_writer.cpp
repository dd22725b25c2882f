#include "broker/kafka/kafka_writer.h"

#include <algorithm>
#include <deque>
#include <map>
#include <random>
#include <span>
#include <utility>

#include "base/bytes.h"
#include "base/text.h"
#include "broker/kafka/deliveries.h"
#include "broker/kafka/errors.h"
#include "broker/kafka/metadata.h"
#include "broker/kafka/topic_rules.h"
#include "broker/kafka/wait.h"

namespace streammill::kafka {
namespace {

/// Within the limit of a topic with Kafka's defaults.
constexpr std::size_t usual_batch_bytes = 1'000'000;
/// Enough to fill a slow link's pipeline, and little enough to leave few rows in doubt.
constexpr std::size_t most_unanswered_bytes = 16 * mebibyte;

Role writer_role(const KafkaOptions& options) {
  const bool idempotent = options.acks == "all";
  return {.type = RD_KAFKA_PRODUCER,
          .tuning = {{"partitioner", "murmur2_random"},  // Java's
                     {"compression.codec", options.compression},
                     {"batch.size", std::to_string(usual_batch_bytes)},
                     {"linger.ms", "10"},
                     // Without idempotence, a retry could overtake.
                     {"max.in.flight", idempotent ? "5" : "1"},
                     {"message.max.bytes", std::to_string(2 * max_message_bytes)},
                     {"queue.buffering.max.messages", "0"}},
          .required = {{"acks", options.acks},
                       {"enable.idempotence", idempotent ? "true" : "false"},
                       {"delivery.report.only.error", "false"},
                       // So that no request still points into a batch that has been reported.
                       {"message.copy.max.bytes", "1000000000"}},
          .on_delivery = on_report};
}

rd_kafka_headers_t* headers_of(const Message& message) {
  if (message.headers_size == 0) return nullptr;
  rd_kafka_headers_t* headers = rd_kafka_headers_new(1);
  message.for_each_header([headers](const Header& header) {
    rd_kafka_header_add(headers, header.name.begin(), std::ssize(header.name),
                        header.value ? header.value->begin() : nullptr,
                        std::ssize(header.value.value_or("")));
  });
  return headers;
}

struct Target {
  std::string topic;
  TopicRules rules;
  /// 0 leaves every choice to a partitioner that the profile names.
  std::int32_t partition_count = 0;
  /// For messages without a key: the partitions that have a leader, in a random order.
  std::vector<PartitionId> rota;
  bool compressed = false;
  bool short_of_replicas = false;
};

class KafkaWriter final : public Writer {
 public:
  KafkaWriter(ConnectionPool::Lease connection, Target target)
      : target_(std::move(target)),
        action_("write to topic " + in_quotes(target_.topic)),
        connection_(std::move(connection)),
        topic_(rd_kafka_topic_new(connection_->handle(), target_.topic.c_str(), nullptr)) {
    if (!topic_) throw request_error(rd_kafka_last_error(), action_);
  }
  KafkaWriter(const KafkaWriter&) = delete;
  KafkaWriter& operator=(const KafkaWriter&) = delete;
  KafkaWriter(KafkaWriter&&) = delete;
  KafkaWriter& operator=(KafkaWriter&&) = delete;
  ~KafkaWriter() override {
    if (ledger_.unanswered > 0) stop(RD_KAFKA_PURGE_F_INFLIGHT, Duration::zero());
  }

  [[nodiscard]] std::optional<Error> objection(const MessageFields& message) const override {
    if (target_.rules.needs_keys && !message.key) {
      return Error(ErrorCode::invalid_argument,
                   "has no key, which a compacted topic demands. Name a key column without nulls.");
    }
    // To librdkafka, 0 means now.
    if (message.timestamp_ms == 0) {
      return Error(ErrorCode::invalid_argument,
                   "is stamped 0, which cannot be kept. Make it null.");
    }
    const std::optional<std::size_t> most = target_.rules.max_batch_bytes;
    if (most && !target_.compressed && batch_bytes_of(message) > *most) {
      return Error(
          ErrorCode::limit_exceeded,
          fmt("takes {} bytes, over the topic's limit of {}. Make it smaller, set compression "
              "in the profile, or raise the topic's max.message.bytes.",
              with_commas(static_cast<std::int64_t>(batch_bytes_of(message))),
              with_commas(static_cast<std::int64_t>(*most))));
    }
    return std::nullopt;
  }

  [[nodiscard]] Kept kept() const override {
    return {.timestamps = !target_.rules.stamps_on_arrival};
  }

  void send(MessageBatch batch, Call& call) override {
    wait_until([this] { return borrowed_bytes() < most_unanswered_bytes; }, call);
    Loan& loan = loans_.emplace_back();
    loan = {.ledger = &ledger_,
            .bytes = batch.bytes(),
            .first_number = ledger_.fates.size(),
            .tickets = std::vector<Loan::Ticket>(batch.messages.size(), {.loan = &loan})};
    loan.is_bare = std::ranges::all_of(batch.messages, [](const Message& message) {
      return message.headers_size == 0 && message.timestamp_ms == Message::no_timestamp;
    });
    loan.batch = std::move(batch);
    ledger_.fates.resize(ledger_.fates.size() + loan.tickets.size(), Fate::not_written);
    for (auto& [partition, run] : runs_of(loan)) {
      for (std::span rest(run); !(rest = rest.subspan(enqueue(loan, partition, rest))).empty();) {
        const std::size_t before = ledger_.unanswered;
        wait_until([this, before] { return ledger_.unanswered < before; }, call);
      }
    }
  }

  void flush(Call& call) override {
    // Sends what lingers now.
    rd_kafka_flush(connection_->handle(), 1);
    wait_until([this] { return ledger_.unanswered == 0; }, call);
  }

  std::vector<Fate> abandon(Duration patience) override {
    stop(0, patience);
    stop(RD_KAFKA_PURGE_F_INFLIGHT, 4 * Call::wait_slice);
    return ledger_.fates;
  }

 private:
  /// As Java's client does: by the key's hash, or without one, a stretch for each in turn.
  [[nodiscard]] PartitionId partition_of(std::optional<std::string_view> key,
                                         std::size_t number) const {
    constexpr std::size_t stretch = 256;
    if (target_.partition_count == 0) return RD_KAFKA_PARTITION_UA;
    if (!key) return target_.rota[number / stretch % target_.rota.size()];
    return rd_kafka_msg_partitioner_murmur2(topic_.get(), key->begin(), key->size(),
                                            target_.partition_count, nullptr, nullptr);
  }

  /// Each partition's messages, in order. Handing them over together spares librdkafka
  /// nearly half its work, as what it later walks through then lies together in memory.
  std::map<PartitionId, std::vector<rd_kafka_message_t>> runs_of(Loan& loan) const {
    std::map<PartitionId, std::vector<rd_kafka_message_t>> runs;
    for (std::size_t i = 0; i < loan.tickets.size(); ++i) {
      const Message& message = loan.batch.messages[i];
      const std::string_view key = message.key().value_or(std::string_view());
      const std::string_view value = message.value().value_or(std::string_view());
      const PartitionId partition = partition_of(message.key(), loan.first_number + i);
      runs[partition].push_back({.payload = const_cast<char*>(value.begin()),
                                 .len = value.size(),
                                 .key = const_cast<char*>(key.begin()),
                                 .key_len = key.size(),
                                 ._private = &loan.tickets[i]});
    }
    return runs;
  }

  /// Returns how many were taken: fewer than all if a queue that the profile made small is full.
  std::size_t enqueue(Loan& loan, PartitionId partition, std::span<rd_kafka_message_t> run) {
    if (loan.is_bare) {
      for (rd_kafka_message_t& each : run) each.err = RD_KAFKA_RESP_ERR_NO_ERROR;
      rd_kafka_produce_batch(topic_.get(), partition, 0, run.data(), static_cast<int>(run.size()));
    } else {
      auto code = RD_KAFKA_RESP_ERR_NO_ERROR;
      for (rd_kafka_message_t& each : run) {
        if (code == RD_KAFKA_RESP_ERR_NO_ERROR) code = produce_one(loan, partition, each);
        each.err = code;
      }
    }
    std::size_t taken = 0;
    auto refusal = RD_KAFKA_RESP_ERR_NO_ERROR;
    for (const rd_kafka_message_t& each : run) {
      if (each.err == RD_KAFKA_RESP_ERR_NO_ERROR) {
        ledger_.fates[loan.first_number + loan.index_of(each)] = Fate::in_doubt;
        ++taken;
      } else if (refusal == RD_KAFKA_RESP_ERR_NO_ERROR) {
        refusal = each.err;
      }
    }
    loan.unanswered += taken;
    ledger_.unanswered += taken;
    const bool must_wait = refusal == RD_KAFKA_RESP_ERR__QUEUE_FULL && ledger_.unanswered > 0;
    if (refusal != RD_KAFKA_RESP_ERR_NO_ERROR && !must_wait) throw failure(refusal);
    return taken;
  }

  /// The slower call, which alone takes headers and a timestamp.
  rd_kafka_resp_err_t produce_one(const Loan& loan, PartitionId partition,
                                  const rd_kafka_message_t& each) {
    const Message& message = loan.batch.messages[loan.index_of(each)];
    rd_kafka_headers_t* headers = headers_of(message);
    const rd_kafka_resp_err_t code = rd_kafka_producev(
        connection_->handle(), RD_KAFKA_VTYPE_RKT, topic_.get(),                    //
        RD_KAFKA_VTYPE_PARTITION, partition,                                        //
        RD_KAFKA_VTYPE_KEY, each.key, each.key_len,                                 //
        RD_KAFKA_VTYPE_VALUE, each.payload, each.len,                               //
        RD_KAFKA_VTYPE_TIMESTAMP, std::max<std::int64_t>(message.timestamp_ms, 0),  //
        RD_KAFKA_VTYPE_HEADERS, headers,                                            //
        RD_KAFKA_VTYPE_OPAQUE, each._private, RD_KAFKA_VTYPE_END);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR && headers != nullptr) rd_kafka_headers_destroy(headers);
    return code;
  }

  /// Also frees the batches that are wholly reported.
  std::size_t borrowed_bytes() {
    while (!loans_.empty() && loans_.front().unanswered == 0) loans_.pop_front();
    std::size_t bytes = 0;
    for (const Loan& loan : loans_) bytes += loan.bytes;
    return bytes;
  }

  template <class Condition>
  void wait_until(const Condition& is_met, Call& call) {
    std::optional<Wait> wait;
    for (int timeout_ms = 0;; timeout_ms = Wait::slice_ms) {
      const std::size_t before = ledger_.unanswered;
      rd_kafka_poll(connection_->handle(), timeout_ms);
      if (!wait || ledger_.unanswered < before)
        wait = fresh_wait(call, ledger_.unanswered < before);
      if (ledger_.first_failure == RD_KAFKA_RESP_ERR_NO_ERROR && !is_met()) wait->check();
      if (ledger_.first_failure != RD_KAFKA_RESP_ERR_NO_ERROR) throw failure(ledger_.first_failure);
      if (is_met()) return;
    }
  }

  Wait fresh_wait(Call& call, bool answered) {
    Wait wait(*connection_, call, transfer_patience);
    if (answered) wait.answered();
    // librdkafka retries this refusal without a word, so it would pass for silence.
    if (target_.short_of_replicas) wait.refused(RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS, action_);
    return wait;
  }

  [[nodiscard]] Error failure(rd_kafka_resp_err_t code) const {
    switch (code) {
      case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
      case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
        return {ErrorCode::limit_exceeded,
                fmt("cannot {}: a message, or a batch of them, is over its size limit. Make it "
                    "smaller, or raise the topic's max.message.bytes.",
                    action_)};
      case RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP:
        return {ErrorCode::broker,
                fmt("cannot {}: it refuses a timestamp so far from now. Leave out _sm_timestamp, "
                    "or widen its message.timestamp.before.max.ms or after.max.ms.",
                    action_)};
      case RD_KAFKA_RESP_ERR__FATAL:
        return request_error(rd_kafka_fatal_error(connection_->handle(), nullptr, 0), action_);
      default:
        return request_error(code, action_);
    }
  }

  /// Takes back what is queued, and waits for the reports.
  void stop(int purge_flags, Duration patience) {
    // Its sequence numbers may now have a gap, and reports may still be due.
    connection_->retire();
    const Call clock;
    do {
      rd_kafka_purge(connection_->handle(),
                     purge_flags | RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_NON_BLOCKING);
      rd_kafka_poll(connection_->handle(), ledger_.unanswered > 0 ? 10 : 0);
    } while (ledger_.unanswered > 0 && clock.elapsed() < patience);
  }

  Target target_;
  std::string action_;
  // These two outlive the connection, which may report until it closes.
  Ledger ledger_;
  std::deque<Loan> loans_;
  ConnectionPool::Lease connection_;
  TopicHandle topic_;
};

}  // namespace

Producers::Producers(const KafkaOptions& options)
    : options_(options), pool_(options, writer_role(options)) {}

std::unique_ptr<Writer> Producers::open_writer(const std::string& topic, Call& call) {
  ConnectionPool::Lease connection = pool_.acquire();
  const TopicMetadata metadata = describe_topic(*connection, topic, call);
  Target target{.topic = topic, .compressed = options_.compression != "none"};
  if (!connection->is_set_by_user("partitioner")) {
    target.partition_count = static_cast<std::int32_t>(metadata.partitions.size());
  }
  constexpr std::size_t most_asked = 3;
  std::vector<int> in_sync;
  for (const PartitionMetadata& partition : metadata.partitions) {
    if (!partition.leader) continue;
    for (const int broker : partition.in_sync_replicas) {
      if (in_sync.size() < most_asked && std::ranges::count(in_sync, broker) == 0)
        in_sync.push_back(broker);
    }
    target.rota.push_back(partition.id);
  }
  if (target.rota.empty()) target.rota = metadata.partition_ids();
  std::ranges::shuffle(target.rota, std::minstd_rand(std::random_device()()));
  if (!in_sync.empty()) target.rules = rules_of(*connection, topic, in_sync, call);
  target.short_of_replicas =
      std::ranges::any_of(metadata.partitions, [&target](const PartitionMetadata& partition) {
        return partition.in_sync_replicas.size() < target.rules.min_in_sync_replicas;
      });
  // The limit applies to whole batches, whose size is fixed when a client is made.
  if (const auto most = target.rules.max_batch_bytes; most && *most < usual_batch_bytes) {
    Role role = writer_role(options_);
    role.required["batch.size"] = std::to_string(std::max<std::size_t>(*most * 3 / 4, 1));
    connection = std::make_shared<Connection>(options_, role);
  }
  return std::make_unique<KafkaWriter>(std::move(connection), std::move(target));
}

}  // namespace streammill::kafka

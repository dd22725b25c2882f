#include "broker/nats/nats_writer.h"

#include <algorithm>
#include <deque>
#include <set>
#include <utility>

#include "base/text.h"
#include "broker/nats/diagnosis.h"

namespace streammill::nats {
namespace {

// A server drops what it is sent beyond 10,000 messages that a stream has yet to store.
constexpr std::size_t most_messages_unanswered = 4096;
constexpr std::uint64_t most_bytes_unanswered = 8 * mebibyte;
constexpr std::size_t most_header_bytes = 65'535;
constexpr std::size_t header_framing = header_version.size() + 2 * line_end.size();
constexpr int no_responders = 503;

/// These told the stream that a message came from what to do. Another would fail their
/// conditions, or purge itself.
bool is_command(std::string_view header) {
  constexpr auto prefixes = std::to_array<std::string_view>(
      {"nats-expected-", "nats-batch-", "nats-rollup", "nats-schedule"});
  if (header.size() < 5 || header[4] != '-') return false;
  const std::string name = lower_case(header);
  return std::ranges::any_of(prefixes,
                             [&](std::string_view each) { return name.starts_with(each); });
}

bool can_be_sent(const Header& header) {
  const auto fits_a_name = [](unsigned char byte) {
    return byte > ' ' && byte < 0x7F && byte != ':';
  };
  return !header.name.empty() && std::ranges::all_of(header.name, fits_a_name) &&
         header.value.value_or("").find_first_of(line_end) == std::string_view::npos;
}

class NatsWriter final : public Writer {
 public:
  NatsWriter(Pool& pool, Destination destination)
      : session_(pool),
        to_(std::move(destination)),
        usual_answer_(fmt(R"({{"stream":"{}",)", to_.stream.value_or(""))) {}

  NatsWriter(const NatsWriter&) = delete;
  NatsWriter& operator=(const NatsWriter&) = delete;
  NatsWriter(NatsWriter&&) = delete;
  NatsWriter& operator=(NatsWriter&&) = delete;

  ~NatsWriter() override {
    if (connection_ == nullptr) return;
    if (!unanswered_.empty()) connection_->retire();
    if (to_.stream) connection_->unsubscribe(inbox_.id);
  }

  [[nodiscard]] std::optional<Error> objection(const MessageFields& message) const override {
    std::size_t header_bytes = 0;
    for (const Header& header : message.headers) {
      if (!can_be_sent(header)) {
        return Error(ErrorCode::invalid_argument,
                     fmt("has the header {}, but in NATS a header's name is ASCII without spaces "
                         "or colons, and its value is one line. Change or remove it.",
                         in_quotes(header.name)));
      }
      if (is_command(header.name)) continue;
      if (header_bytes == 0) header_bytes = header_framing;
      header_bytes += header.name.size() + 2 + header.value.value_or("").size() + line_end.size();
    }
    if (header_bytes > most_header_bytes) {
      return Error(ErrorCode::limit_exceeded,
                   fmt("has {} of headers, over JetStream's limit of 64 KiB. Make them smaller.",
                       format_bytes(header_bytes)));
    }
    const std::size_t size = header_bytes + message.value.value_or("").size();
    if (size <= to_.max_bytes) return std::nullopt;
    return Error(ErrorCode::limit_exceeded,
                 fmt("takes {}, over the {} of {}. Make it smaller, or have that limit raised.",
                     counted(static_cast<std::int64_t>(size), "byte"), to_.max_bytes_setting,
                     with_commas(static_cast<std::int64_t>(to_.max_bytes))));
  }

  [[nodiscard]] Kept kept() const override { return {.keys = false, .timestamps = false}; }

  [[nodiscard]] std::string warning() const override {
    std::vector<std::string> parts{fates_.empty() ? "" : to_.caveat};
    if (!left_out_.empty()) {
      parts.push_back(fmt("These headers were left out, as they command the stream: {}.",
                          join(std::vector(left_out_.begin(), left_out_.end()), ", ")));
    }
    if (nulls_ > 0) {
      parts.push_back(fmt("NATS has no nulls, so {} went out empty.",
                          counted(nulls_, "tombstone or header value")));
    }
    std::erase(parts, "");
    return join(parts, " ");
  }

  void send(MessageBatch batch, Call& call) override {
    fates_.resize(fates_.size() + batch.messages.size(), Fate::not_written);
    if (connection_ == nullptr) {
      connection_ = &session_.connection(call);
      if (to_.stream) inbox_ = connection_->open_inbox();
    }
    for (const Message& message : batch.messages) {
      if (load() >= 1) wait_until([this] { return load() < 0.75; }, call);
      publish(message);
    }
    wait_until([this] { return load() < 1; }, call);
  }

  void flush(Call& call) override {
    if (connection_ != nullptr) wait_until([this] { return unanswered_.empty(); }, call);
  }

  std::vector<Fate> abandon(Duration patience) override {
    if (connection_ == nullptr) return fates_;
    connection_->stop_sending();
    while (!unanswered_.empty() && unanswered_.back().end > connection_->bytes_sent()) {
      fates_[oldest_ + unanswered_.size() - 1] = Fate::not_written;
      unanswered_.pop_back();
    }
    // The server names no message when it denies one, so those are found by counting.
    const auto open = [&] { return std::ranges::count(unanswered_, false, &Sent::answered); };
    for (const Call clock; open() > denied_ && clock.elapsed() < patience && !disconnected_;) {
      take_answers(Call::wait_slice);
    }
    if (open() <= denied_) std::ranges::replace(fates_, Fate::in_doubt, Fate::not_written);
    return fates_;
  }

 private:
  struct Sent {
    /// Among the connection's bytes.
    std::uint64_t end = 0;
    /// Where no stream answers: the ping that follows it.
    std::int64_t ping = 0;
    bool answered = false;
  };

  /// The share of the limits on what may be unanswered.
  [[nodiscard]] double load() const {
    if (unanswered_.empty()) return 0;
    const std::uint64_t bytes = unanswered_.back().end - unanswered_.front().end;
    return std::max(static_cast<double>(unanswered_.size()) / most_messages_unanswered,
                    static_cast<double>(bytes) / most_bytes_unanswered);
  }

  void publish(const Message& message) {
    block_.clear();
    message.for_each_header([this](const Header& header) {
      if (is_command(header.name)) {
        left_out_.emplace(header.name);
        return;
      }
      if (!header.value) ++nulls_;
      if (block_.empty()) block_.append(header_version).append(line_end);
      block_.append(header.name).append(": ").append(header.value.value_or("")).append(line_end);
    });
    if (!block_.empty()) block_.append(line_end);
    if (!message.value()) ++nulls_;
    const std::size_t index = oldest_ + unanswered_.size();
    connection_->publish(to_.subject,
                         to_.stream ? inbox_.subject(static_cast<std::int64_t>(index)) : "",
                         message.value().value_or(""), block_);
    unanswered_.push_back({.end = connection_->bytes_queued()});
    fates_[index] = Fate::in_doubt;
  }

  template <class Condition>
  void wait_until(const Condition& done, Call& call) {
    if (!to_.stream && !unanswered_.empty() && unanswered_.back().ping == 0) {
      const std::int64_t ping = connection_->ping();
      for (auto at = unanswered_.rbegin(); at != unanswered_.rend() && at->ping == 0; ++at) {
        at->ping = ping;
      }
    }
    Duration moved = call.elapsed();
    for (Duration longest{0};; longest = Call::wait_slice) {
      const auto before = std::pair(oldest_, connection_->bytes_sent());
      take_answers(longest);
      if (failure_) throw Error(*failure_);
      if (done()) return;
      call.check();
      if (call.expired()) throw timeout_error(connection_->server().name, call);
      if (before != std::pair(oldest_, connection_->bytes_sent())) moved = call.elapsed();
      const Duration silent = call.elapsed() - moved;
      if (silent >= transfer_patience.all_down) throw connection_->silence(silent);
    }
  }

  void take_answers(Duration longest) {
    for (bool exchanged = false; !disconnected_;) {
      try {
        if (!std::exchange(exchanged, true)) connection_->exchange(longest);
        while (const std::optional<Frame> answer = connection_->next()) note(*answer);
        break;
      } catch (const Error& error) {
        if (!failure_) failure_ = error;
        disconnected_ = error.code() != ErrorCode::authorization;
        if (std::string_view(error.what()).find("for Publish") != std::string_view::npos) ++denied_;
      }
    }
    for (; !unanswered_.empty(); unanswered_.pop_front(), ++oldest_) {
      const Sent& sent = unanswered_.front();
      if (sent.ping > 0 && sent.ping <= connection_->pongs() && denied_ == 0) {
        fates_[oldest_] = Fate::written;
      } else if (!sent.answered) {
        break;
      }
    }
  }

  void note(const Frame& answer) {
    const std::optional<std::int64_t> number = to_.stream ? inbox_.number_of(answer) : std::nullopt;
    if (!number) return;
    const auto index = static_cast<std::size_t>(*number);
    if (index < oldest_ || index - oldest_ >= unanswered_.size()) return;
    Sent& sent = unanswered_[index - oldest_];
    const std::optional<Fate> fate = sent.answered ? std::nullopt : fate_in(answer);
    if (!fate) return;
    fates_[index] = *fate;
    sent.answered = true;
  }

  /// Nothing for the answer of some other subscriber to the subject.
  std::optional<Fate> fate_in(const Frame& answer) {
    const std::string_view text = answer.body;
    if (text.starts_with(usual_answer_) && text.find(R"("duplicate")") == std::string_view::npos) {
      return Fate::written;
    }
    if (status_of(answer.header_block).code == no_responders) {
      return refused("did not take a message, as it is deleted or has no leader. Try again.");
    }
    std::optional<Document> reply;
    try {
      reply.emplace(text);
    } catch (const Error&) {
      return std::nullopt;
    }
    if (reply->text("stream") != *to_.stream) return std::nullopt;
    if (reply->has("error")) {
      return refused(fmt("refused a message ({}). Check the stream's settings and limits.",
                         printable(reply->text("error.description"))));
    }
    if (!reply->flag("duplicate")) return Fate::written;
    return refused(
        fmt("dropped a message as a duplicate of offset {}, which has the same Nats-Msg-Id. To "
            "store it again, change that header or wait for the duplicate window to pass.",
            reply->number("seq")));
  }

  Fate refused(std::string_view how) {
    if (!failure_) {
      failure_.emplace(ErrorCode::broker, fmt("stream {} {}", in_quotes(*to_.stream), how));
    }
    return Fate::not_written;
  }

  Session session_;
  Destination to_;
  std::string usual_answer_;
  /// Taken at the first send, since checking the rows may take long.
  Connection* connection_ = nullptr;
  Connection::Inbox inbox_;
  std::vector<Fate> fates_;
  /// From the oldest message without an answer, whose index is `oldest_`.
  std::deque<Sent> unanswered_;
  std::size_t oldest_ = 0;
  std::int64_t denied_ = 0;
  bool disconnected_ = false;
  std::optional<Error> failure_;
  std::string block_;
  std::set<std::string> left_out_;
  std::int64_t nulls_ = 0;
};

}  // namespace

std::unique_ptr<Writer> open_writer(Pool& pool, Destination destination) {
  return std::make_unique<NatsWriter>(pool, std::move(destination));
}

}  // namespace streammill::nats

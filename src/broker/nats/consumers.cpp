#include "broker/nats/consumers.h"

#include <algorithm>
#include <limits>

#include "base/text.h"
#include "broker/nats/subjects.h"

namespace streammill::nats {
namespace {

/// A server hangs up on a client for which it holds more than 64 MiB.
constexpr std::int64_t usual_batch_bytes = 8 * mebibyte;

std::int64_t limit_in(const Document& info, std::string_view path, std::int64_t otherwise) {
  const std::int64_t limit = info.number(path);
  return limit > 0 ? limit : otherwise;
}

}  // namespace

Document consumer_config(const StoredTopic& topic, std::int64_t sequence) {
  Document config;
  config.set("deliver_policy", "by_start_sequence").set("opt_start_seq", sequence);
  if (!topic.filter.empty()) config.set("filter_subject", topic.filter);
  return config;
}

std::optional<Document> create_consumer(Session& session, const Stream& stream,
                                        const Document& config, Call& call) {
  std::string subject = fmt("CONSUMER.CREATE.{}.{}", stream.name, config.text("name"));
  // Administrators grant a filter's messages by this ending.
  if (const std::string filter = config.text("filter_subject"); is_subject(filter)) {
    subject += "." + filter;
  }
  return session.request({.subject = subject,
                          .body = Document().set("stream_name", stream.name).set("config", config),
                          .action = "make a consumer of " + in_quotes(stream.name),
                          .absent = ApiError::no_stream},
                         call);
}

std::optional<Document> find_consumer(Session& session, const Stream& stream,
                                      const std::string& name, Call& call) {
  return session.request({.subject = fmt("CONSUMER.INFO.{}.{}", stream.name, name),
                          .action = "look up group " + in_quotes(name),
                          .absent = ApiError::no_consumer},
                         call);
}

std::vector<Document> list_consumers(Session& session, const Stream& stream, Call& call) {
  std::vector<Document> consumers;
  while (true) {
    const Document page =
        *session.request({.subject = "CONSUMER.LIST." + stream.name,
                          .body = Document().set("offset", std::ssize(consumers)),
                          .action = "list the groups of " + in_quotes(stream.name)},
                         call);
    if (const std::vector<std::string> silent = page.texts("missing"); !silent.empty()) {
      throw Error(ErrorCode::broker,
                  fmt("the server that holds consumer {} does not answer. Try again once it is "
                      "back.",
                      in_quotes(silent.front())));
    }
    const std::vector<Document> found = page.objects("consumers");
    consumers.insert(consumers.end(), found.begin(), found.end());
    if (found.empty() || std::ssize(consumers) >= page.number("total")) return consumers;
  }
}

void delete_consumer(Session& session, const Stream& stream, const std::string& name, Call& call) {
  session.request({.subject = fmt("CONSUMER.DELETE.{}.{}", stream.name, name),
                   .action = "delete consumer " + in_quotes(name),
                   .absent = ApiError::no_consumer},
                  call);
}

Pulls::Pulls(Connection& connection, const Stream& stream, const Document& info)
    : connection_(&connection),
      inbox_(connection.open_inbox()),
      subject_(connection.api(fmt("CONSUMER.MSG.NEXT.{}.{}", stream.name, info.text("name")))),
      most_messages_(limit_in(info, "config.max_batch", std::numeric_limits<std::int32_t>::max())),
      most_bytes_(limit_in(info, "config.max_bytes", 2 * max_message_bytes)),
      bytes_a_batch_(std::min(usual_batch_bytes, most_bytes_)) {}

void Pulls::request(std::int64_t messages, std::optional<Duration> wait) {
  messages_left_ = std::min(messages, most_messages_);
  bytes_left_ = bytes_a_batch_;
  Document pull;
  pull.set("batch", messages_left_).set("max_bytes", bytes_left_);
  if (wait) {
    pull.set("expires", std::chrono::nanoseconds(*wait).count());
  } else {
    pull.set_flag("no_wait", true);
  }
  connection_->publish(subject_, inbox_.subject(++batches_), pull.dump());
  state_ = State::under_way;
}

std::optional<Pulls::Pulled> Pulls::next() {
  while (const std::optional<Frame> message = connection_->next()) {
    if (message->subscription != inbox_.id) continue;
    // A stored message may have a status line too, but only it has a stamp.
    if (const std::optional<Stamp> stamp = parse_stamp(message->reply)) {
      bytes_left_ -= std::ssize(message->subject) + std::ssize(message->reply) +
                     std::ssize(message->header_block) + std::ssize(message->body);
      // No status need follow a batch that is used up exactly.
      if (--messages_left_ == 0 || bytes_left_ == 0) state_ = State::filled;
      return Pulled{.message = *message, .stamp = *stamp};
    }
    if (state_ == State::under_way && inbox_.number_of(*message) == batches_) {
      note(status_of(message->header_block));
    }
  }
  return std::nullopt;
}

void Pulls::note(const Status& status) {
  constexpr int no_messages = 404;
  constexpr int expired = 408;
  if (status.code == no_messages || status.code == expired) {
    state_ = State::dry;
  } else if (status.text == "Message Size Exceeds MaxBytes") {
    state_ = State::filled;
    if (bytes_left_ < bytes_a_batch_) return;
    if (bytes_a_batch_ == most_bytes_) {
      throw Error(ErrorCode::limit_exceeded,
                  fmt("the next message is over the limit of {}. Read around it with offset.",
                      format_bytes(static_cast<std::size_t>(most_bytes_))));
    }
    bytes_a_batch_ = std::min(bytes_a_batch_ * 2, most_bytes_);
  } else {
    state_ = status.text == "Batch Completed" ? State::filled : State::broken;
  }
}

}  // namespace streammill::nats

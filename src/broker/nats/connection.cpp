#include "broker/nats/connection.h"

#include <algorithm>
#include <random>

#include "base/text.h"
#include "base/version.h"
#include "broker/nats/diagnosis.h"
#include "broker/nats/document.h"

namespace streammill::nats {
namespace {

constexpr std::size_t usual_input_bytes = 256 * kibibyte;

}  // namespace

std::string unique_name() {
  std::random_device random;
  return fmt("{:08x}{:08x}{:08x}", random(), random(), random());
}

Connection::Connection(const NatsServer& server, const NatsAccess& access, Duration patience,
                       Call& call)
    : server_{.name = server.name},
      api_prefix_(access.domain.empty() ? "$JS.API" : fmt("$JS.{}.API", access.domain)),
      inbox_prefix_(fmt("{}.{}", access.inbox_prefix, unique_name())),
      secrets_(access.secrets),
      input_(usual_input_bytes, '\0') {
  try {
    socket_.emplace(server.host, server.port, patience, call);
    sign_in(access, patience, call);
  } catch (const SocketFailure& failure) {
    throw diagnose(failure, server_.name);
  }
}

void Connection::sign_in(const NatsAccess& access, Duration patience, Call& call) {
  if (access.tls_first) socket_->start_tls(access.tls, patience, call);
  const Document greeting(await_greeting(access, patience, call).body);
  server_.max_payload = static_cast<std::size_t>(greeting.number("max_payload"));
  server_.has_jetstream = greeting.flag("jetstream");
  server_.uses_tls = access.requires_tls || greeting.flag("tls_required");
  if (server_.uses_tls && !access.tls_first) {
    if (!greeting.flag("tls_required") && !greeting.flag("tls_available")) {
      throw lacks_tls(server_.name);
    }
    parsed_ = received_ = 0;  // Nothing that came in the clear may pass for a reply.
    socket_->start_tls(access.tls, patience, call);
  }
  Document hello;
  hello.set("name", "streammill").set("lang", "cpp").set("version", version());
  hello.set_flag("verbose", false)
      .set_flag("pedantic", false)
      .set_flag("tls_required", server_.uses_tls);
  // Only a client of protocol 1 is told that its account has a lower max_payload.
  hello.set("protocol", 1);
  hello.set_flag("headers", true).set_flag("no_responders", true);
  if (!access.user.empty()) hello.set("user", access.user).set("pass", access.password);
  if (!access.token.empty()) hello.set("auth_token", access.token);
  output_ = fmt("CONNECT {}\r\n", hello.dump());
  if (!await_pong(patience, call)) throw silence(patience);
}

Frame Connection::await_greeting(const NatsAccess& access, Duration patience, Call& call) {
  for (const Duration began = call.elapsed();; exchange(Call::wait_slice)) {
    if (const std::optional<Frame> frame = next_frame()) {
      if (frame->kind == Frame::Kind::info) return *frame;
      complain(frame->kind == Frame::Kind::error ? frame->body : "no greeting");
    }
    call.check();
    const Duration waited = call.elapsed() - began;
    if (waited >= patience || call.expired()) {
      throw no_greeting(server_.name, waited, access.tls_first);
    }
  }
}

bool Connection::await_pong(Duration patience, Call& call) {
  const std::int64_t awaited = ping();
  for (const Duration began = call.elapsed();; exchange(Call::wait_slice)) {
    while (next()) {
    }
    if (pongs_ >= awaited) return true;
    call.check();
    if (call.elapsed() - began >= patience || call.expired()) return false;
  }
}

bool Connection::revive(Call& call) {
  constexpr std::chrono::seconds surely_alive{1};
  const bool in_doubt = std::chrono::steady_clock::now() - last_heard_ > surely_alive;
  try {
    if (in_doubt) return await_pong(std::chrono::seconds(1), call);
    do {
      while (next()) {
      }
    } while (exchange(Duration::zero()));
    return true;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::cancelled) throw;
    return false;
  }
}

std::string Connection::api(std::string_view request) const {
  return fmt("{}.{}", api_prefix_, request);
}

std::int64_t Connection::subscribe(std::string_view subject) {
  output_ += fmt("SUB {} {}\r\n", subject, ++last_number_);
  return last_number_;
}

void Connection::unsubscribe(std::int64_t id) { output_ += fmt("UNSUB {}\r\n", id); }

std::string Connection::Inbox::subject(std::int64_t number) const {
  return prefix + std::to_string(number);
}

std::optional<std::int64_t> Connection::Inbox::number_of(const Frame& message) const {
  if (message.subscription != id || !message.subject.starts_with(prefix)) return std::nullopt;
  return whole_number(message.subject.substr(prefix.size()));
}

Connection::Inbox Connection::open_inbox() {
  std::string prefix = fmt("{}.{}.", inbox_prefix_, ++last_number_);
  const std::int64_t id = subscribe(prefix + "*");
  return {.id = id, .prefix = std::move(prefix)};
}

std::int64_t Connection::ask(std::string_view subject, std::string_view payload) {
  if (!own_inbox_) own_inbox_ = open_inbox();
  publish(subject, own_inbox_->subject(++last_number_), payload);
  return last_number_;
}

bool Connection::answers(const Frame& message, std::int64_t question) const {
  return own_inbox_ && own_inbox_->number_of(message) == question;
}

void Connection::publish(std::string_view subject, std::string_view reply, std::string_view payload,
                         std::string_view header_block) {
  output_.append(header_block.empty() ? "PUB " : "HPUB ").append(subject).append(" ");
  if (!reply.empty()) output_.append(reply).append(" ");
  if (!header_block.empty()) output_.append(std::to_string(header_block.size())).append(" ");
  output_.append(std::to_string(header_block.size() + payload.size())).append(line_end);
  output_.append(header_block).append(payload).append(line_end);
}

std::int64_t Connection::ping() {
  output_ += "PING\r\n";
  return ++pings_;
}

void Connection::stop_sending() {
  sending_ = false;
  retire();
}

bool Connection::exchange(Duration longest) {
  try {
    const bool sent = flush();
    if (receive()) return true;
    if (send_failure_) throw SocketFailure(*send_failure_);
    if (longest == Duration::zero()) return sent;
    socket_->wait(sending_ && !output_.empty(), longest);
    const bool sent_more = flush();
    return receive() || sent || sent_more;
  } catch (const SocketFailure& failure) {
    retire();
    throw diagnose(failure, server_.name);
  }
}

bool Connection::flush() {
  const std::uint64_t before = sent_;
  try {
    while (sending_) {
      const std::size_t moved = socket_->write(std::string_view(output_).substr(written_));
      if (moved == 0) break;
      written_ += moved;
      sent_ += moved;
    }
  } catch (const SocketFailure& failure) {
    send_failure_ = failure;
    stop_sending();
  }
  if (written_ * 2 >= output_.size()) output_.erase(0, std::exchange(written_, 0));
  return sent_ != before;
}

bool Connection::receive() {
  if (parsed_ > 0) {
    std::copy(input_.data() + parsed_, input_.data() + received_, input_.data());
    received_ -= std::exchange(parsed_, 0);
  }
  if (received_ == input_.size()) input_.resize(2 * input_.size());
  const std::size_t moved = socket_->read(std::span(input_).subspan(received_));
  received_ += moved;
  if (moved > 0) last_heard_ = std::chrono::steady_clock::now();
  return moved > 0;
}

std::optional<Frame> Connection::next_frame() {
  try {
    auto frame = parse_frame(std::string_view(input_).substr(parsed_, received_ - parsed_));
    if (frame) parsed_ += frame->size;
    return frame;
  } catch (const Error& error) {
    retire();
    throw Error(error.code(), redacted(error.what(), secrets_));
  }
}

std::optional<Frame> Connection::next() {
  while (std::optional<Frame> frame = next_frame()) {
    if (frame->kind == Frame::Kind::message) return frame;
    if (frame->kind == Frame::Kind::ping) output_ += "PONG\r\n";
    if (frame->kind == Frame::Kind::pong) ++pongs_;
    if (frame->kind == Frame::Kind::info) {
      const std::int64_t limit = Document(frame->body).number("max_payload");
      if (limit > 0) server_.max_payload = static_cast<std::size_t>(limit);
    }
    if (frame->kind == Frame::Kind::error) complain(frame->body);
  }
  return std::nullopt;
}

void Connection::complain(std::string_view text) {
  retire();
  throw diagnose_complaint(redacted(text, secrets_), server_.name, pongs_ > 0);
}

ConnectionFailure Connection::silence(Duration waited) const {
  return diagnose(
      {SocketFailure::Kind::connection, fmt("no answer in {}", format_duration(waited))},
      server_.name);
}

}  // namespace streammill::nats

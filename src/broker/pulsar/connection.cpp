#include "broker/pulsar/connection.h"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/bytes.h"
#include "base/text.h"
#include "broker/patience.h"
#include "broker/pulsar/errors.h"
#include "broker/socket_failure.h"
#include "net/socket.h"

namespace streammill::pulsar {
namespace {

/// What one exchange() reads at most, so that a slow reader holds the broker back.
constexpr std::size_t read_bytes = mebibyte;
constexpr std::size_t largest_frame = 2 * max_message_bytes;

std::unique_ptr<Socket> open_socket(std::string_view server, const PulsarAccess& access,
                                    Call& call) {
  std::uint16_t port = uses_tls(access) ? 6651 : 6650;
  if (const std::size_t colon = server.find_last_of(":]");
      colon != std::string_view::npos && server[colon] == ':') {
    std::from_chars(&server[colon] + 1, std::to_address(server.end()), port);
    server = server.substr(0, colon);
  }
  if (server.starts_with('[')) server = server.substr(1, server.size() - 2);
  return std::make_unique<Socket>(std::string(server), port, lookup_patience.all_down, call);
}

commands::SignIn sign_in_of(const PulsarAccess& access) {
  if (!access.token.empty()) return {.method = "token", .data = access.token};
  return {.method = access.tls.client.certificates.empty() ? "none" : "tls"};
}

}  // namespace

bool uses_tls(const PulsarAccess& access) { return access.service_url.starts_with("pulsar+ssl:"); }

Connection::Connection(const Route& route, std::string address, const PulsarAccess& access,
                       Call& call)
    : address_(std::move(address)), process_(getpid()) {
  try {
    socket_ = open_socket(route.server, access, call);
    if (uses_tls(access)) socket_->start_tls(access.tls, lookup_patience.silent, call);
    sign_in(route, access, call);
  } catch (const SocketFailure& failure) {
    constexpr std::string_view check_port =
        "Check that it is the binary port, and whether that is for pulsar:// or pulsar+ssl://.";
    const ConnectionFailure cause = as_connection_failure(failure, address_, check_port);
    if (cause.step() != ConnectionStep::connection) throw ConnectionFailure(cause);
    if (!socket_) throw Interrupted(cause.code(), cause.step(), cause.what());
    throw Interrupted(cause.code(), cause.step(),
                      fmt("{} took the connection, but not as a Pulsar broker ({}). {}", address_,
                          failure.what(), check_port));
  }
}

Connection::~Connection() = default;

void Connection::sign_in(const Route& route, const PulsarAccess& access, Call& call) {
  send(commands::connect(sign_in_of(access), route.behind_proxy));
  const Duration began = call.elapsed();
  while (!welcome_) {
    call.check();
    const Duration waited = call.elapsed() - began;
    if (waited >= lookup_patience.silent || call.expired()) throw silence_error(address_, waited);
    transmit();
    socket_->wait(!all_sent(), Call::wait_slice);
    try {
      receive();
    } catch (const SocketFailure&) {
      // A refusal is followed at once by a hang-up.
      if (!welcome_) throw;
    }
  }
  throw_if_refused(*welcome_, "sign in to " + address_, access.secrets);
}

void Connection::send(const Command& command, std::string_view entry) {
  command.put_frame(outgoing_, next_id_++, entry);
}

std::int64_t Connection::ask(const Command& command) {
  const std::int64_t request = next_id_;
  send(command);
  answers_[request];
  return request;
}

std::optional<Reply> Connection::take_answer(std::int64_t request) {
  const auto found = answers_.find(request);
  if (!found->second) return std::nullopt;
  return std::move(answers_.extract(found).mapped());
}

std::int64_t Connection::claim(Inbox& inbox) {
  inboxes_[next_id_] = &inbox;
  return next_id_++;
}

void Connection::flush() {
  try {
    if (!all_sent() && !lost()) transmit();
  } catch (const SocketFailure& failure) {
    // Answers may still be waiting to be read.
    outgoing_.clear();
    std::ignore = exchange();
    close(failure.what());
  }
}

bool Connection::exchange() {
  if (lost()) return false;
  try {
    const bool arrived = receive();
    transmit();
    return arrived;
  } catch (const SocketFailure& failure) {
    close(failure.what());
    return false;
  }
}

void Connection::transmit() {
  std::string_view rest = outgoing_;
  while (const std::size_t moved = socket_->write(rest)) rest.remove_prefix(moved);
  outgoing_.erase(0, outgoing_.size() - rest.size());
}

bool Connection::receive() {
  std::size_t total = 0;
  // TLS may hold back the rest of a record, which a poll would not show. There is room for a whole.
  constexpr std::size_t step = 256 * kibibyte;
  while (total < read_bytes) {
    if (incoming_.size() < received_ + step) incoming_.resize(received_ + step);
    const std::size_t moved = socket_->read({&incoming_[received_], step});
    if (moved == 0) break;
    received_ += moved;
    total += moved;
    dispatch_frames();
  }
  return total > 0;
}

void Connection::dispatch_frames() {
  std::string_view rest(incoming_.data(), received_);
  try {
    while (rest.size() >= 4) {
      std::string_view frame = rest;
      const std::uint64_t size = take_big_endian(frame, 4);
      if (size > largest_frame) refuse_malformed();
      if (frame.size() < size) break;
      dispatch(parse_reply(take(frame, size)));
      rest = frame;
    }
  } catch (const Malformed&) {
    throw SocketFailure(SocketFailure::Kind::connection, "it sent what is not Pulsar's protocol");
  }
  if (rest.size() < received_) std::ranges::copy(rest, incoming_.begin());
  received_ = rest.size();
}

void Connection::dispatch(Reply reply) {
  if (reply.kind == Kind::ping) {
    send(commands::pong());
  } else if (!welcome_) {
    if (reply.kind != Kind::connected && !reply.refusal) refuse_malformed();
    welcome_ = std::move(reply);
  } else if (reply.request) {
    const auto awaited = answers_.find(*reply.request);
    if (awaited != answers_.end()) awaited->second = std::move(reply);
  } else if (const auto found = inboxes_.find(reply.handle.value_or(0)); found != inboxes_.end()) {
    Inbox& inbox = *found->second;
    if (reply.kind == Kind::close_consumer || reply.kind == Kind::close_producer) {
      inbox.closed = true;
    } else if (reply.kind == Kind::message || !inbox.is_consumers) {
      inbox.replies.push_back(std::move(reply));
    }
  }
}

void Connection::close(std::string reason) {
  if (socket_) lost_because_ = std::move(reason);
  socket_.reset();
}

bool Connection::lost() const { return !socket_ || process_ != getpid(); }

void Connection::require() const {
  if (!lost()) return;
  throw Interrupted(ErrorCode::unreachable, ConnectionStep::connection,
                    fmt("lost the connection to {} ({}). Check that the broker is running.",
                        address_, lost_because_));
}

pollfd Connection::interest() const {
  return {.fd = lost() ? -1 : socket_->descriptor(),
          .events = static_cast<short>(all_sent() ? POLLIN : POLLIN | POLLOUT)};
}

}  // namespace streammill::pulsar

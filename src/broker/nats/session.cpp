#include "broker/nats/session.h"

#include <algorithm>

#include "base/backoff.h"
#include "base/text.h"
#include "broker/nats/diagnosis.h"

namespace streammill::nats {
namespace {

constexpr int no_responders = 503;
constexpr std::int64_t temporarily_unavailable = 10008;
constexpr std::int64_t off_for_account = 10039;
constexpr std::int64_t off = 10076;
constexpr std::int64_t stream_offline = 10118;

Error unavailable(std::string_view server) {
  return {ErrorCode::unreachable,
          fmt("JetStream does not answer at {}. Check that most of the cluster's servers are "
              "running, and jetstream_domain if the profile has one.",
              server)};
}

}  // namespace

NoJetStream::NoJetStream(std::string_view address)
    : ConnectionFailure(ErrorCode::broker, ConnectionStep::authorisation,
                        fmt("JetStream is off at {}, or for this user's account, so there are no "
                            "streams and subjects can only be written and followed. Start the "
                            "server with --jetstream, or ask its administrator.",
                            address)) {}

Session::~Session() {
  if (current() != nullptr) pool_->release(std::move(connection_));
}

Connection* Session::current() const {
  return connection_ && !connection_->retired() && process_ == getpid() ? connection_.get()
                                                                        : nullptr;
}

Connection& Session::connection(Call& call) {
  if (current() == nullptr) {
    connection_.reset();
    connection_ = pool_->acquire(call);
    process_ = getpid();
  }
  return *connection_;
}

std::optional<Document> Session::request(const ApiRequest& request, Call& call) {
  // A cluster that is electing a leader drops requests without a word.
  Duration patience = std::chrono::seconds(3);
  for (Backoff backoff(call);;) {
    try {
      Document reply = try_request(request, patience, call);
      if (!reply.has("error")) return reply;
      const std::int64_t code = reply.number("error.err_code");
      if (code == static_cast<std::int64_t>(request.absent) && code != 0) return std::nullopt;
      if (code == off || code == off_for_account) throw NoJetStream(pool_->address());
      if (code == temporarily_unavailable || code == stream_offline) {
        throw unavailable(pool_->address());
      }
      throw Error(ErrorCode::broker,
                  fmt("cannot {} ({}). Try again, and ask the cluster's administrator if it "
                      "persists.",
                      request.action, printable(reply.text("error.description"))));
    } catch (const Error& error) {
      if (error.code() != ErrorCode::unreachable || backoff.gives_up(patience_.all_down)) throw;
      backoff.wait();
      if (call.expired()) throw;
    }
    patience = std::min(patience * 2, patience_.silent);
  }
}

Document Session::try_request(const ApiRequest& request, Duration patience, Call& call) {
  Connection& used = connection(call);
  const std::int64_t question =
      used.ask(used.api(request.subject), request.body ? request.body->dump() : "");
  const std::int64_t ping = used.ping();
  for (Duration heard = call.elapsed();;) {
    while (const std::optional<Frame> message = used.next()) {
      if (!used.answers(*message, question)) continue;
      if (status_of(message->header_block).code != no_responders) return Document(message->body);
      if (!used.server().has_jetstream) throw NoJetStream(pool_->address());
      throw unavailable(used.server().name);
    }
    // Before any check, so that even a call that is out of time sends its request.
    if (used.exchange(Call::wait_slice)) heard = call.elapsed();
    call.check();
    if (call.expired()) throw timeout_error(used.server().name, call);
    if (call.elapsed() - heard < patience) continue;
    used.retire();
    if (used.pongs() >= ping) throw unavailable(used.server().name);
    throw used.silence(patience);
  }
}

}  // namespace streammill::nats

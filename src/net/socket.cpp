#include "net/socket.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <future>
#include <system_error>
#include <thread>
#include <utility>

#include "base/text.h"
#include "net/tls_session.h"

namespace streammill {
namespace {

using Kind = SocketFailure::Kind;
using Addresses = std::shared_ptr<addrinfo>;

class Deadline {
 public:
  Deadline(Duration patience, Call& call)
      : call_(&call), began_(call.elapsed()), patience_(patience) {}

  [[nodiscard]] Duration left() const { return began_ + patience_ - call_->elapsed(); }

  void check(Kind kind) const {
    call_->check();
    if (left() > Duration::zero() && !call_->expired()) return;
    throw SocketFailure(kind, fmt("no answer in {}", format_duration(call_->elapsed() - began_)));
  }

 private:
  Call* call_;
  Duration began_;
  Duration patience_;
};

SocketFailure system_failure(int code) {
  return {Kind::connection, lower_case(std::generic_category().message(code))};
}

bool await(int descriptor, int events, Duration longest) {
  pollfd watched{.fd = descriptor, .events = static_cast<short>(events)};
  return poll(&watched, 1, static_cast<int>(longest.count())) > 0;
}

std::pair<Addresses, int> resolve(const std::string& host, std::uint16_t port, int flags) {
  const addrinfo hints{.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int code = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found);
  return {code == 0 ? Addresses(found, freeaddrinfo) : nullptr, code};
}

Addresses look_up(const std::string& host, std::uint16_t port, const Deadline& deadline) {
  if (Addresses numeric = resolve(host, port, AI_NUMERICHOST).first) return numeric;
  // A look-up cannot be interrupted, so it has a thread that may be left to finish alone.
  std::packaged_task<std::pair<Addresses, int>()> task([=] { return resolve(host, port, 0); });
  auto answer = task.get_future();
  std::thread(std::move(task)).detach();
  while (answer.wait_for(Call::wait_slice) != std::future_status::ready) {
    deadline.check(Kind::name_lookup);
  }
  auto [addresses, code] = answer.get();
  if (!addresses) throw SocketFailure(Kind::name_lookup, lower_case(gai_strerror(code)));
  return std::move(addresses);
}

/// Returns 0, or why not.
int connect_to(int descriptor, const addrinfo& address, const Deadline& deadline) {
  if (connect(descriptor, address.ai_addr, address.ai_addrlen) == 0) return 0;
  if (errno != EINPROGRESS) return errno;
  // An address that swallows packets, as IPv6 often does, leaves time for the next.
  const Duration reserve = address.ai_next != nullptr ? deadline.left() / 2 : Duration::min();
  while (!await(descriptor, POLLOUT, Call::wait_slice)) {
    deadline.check(Kind::connection);
    if (deadline.left() < reserve) return ETIMEDOUT;
  }
  int code = 0;
  socklen_t size = sizeof code;
  return getsockopt(descriptor, SOL_SOCKET, SO_ERROR, &code, &size) == 0 ? code : errno;
}

SocketFailure hung_up() { return {Kind::connection, "the server hung up"}; }

std::size_t moved_plainly(ssize_t result) {
  if (result > 0) return static_cast<std::size_t>(result);
  if (result == 0) throw hung_up();
  if (errno == EAGAIN || errno == EINTR) return 0;
  throw system_failure(errno);
}

/// Throws unless the TLS call that gave `result` may simply be made again.
void check_tls(const SSL& session, int result) {
  const int code = SSL_get_error(&session, result);
  if (code == SSL_ERROR_WANT_READ || code == SSL_ERROR_WANT_WRITE) return;
  if (code == SSL_ERROR_SSL) throw tls_failure(session);
  throw code == SSL_ERROR_SYSCALL && errno != 0 ? system_failure(errno) : hung_up();
}

}  // namespace

Socket::Socket(std::string host, std::uint16_t port, Duration patience, Call& call)
    : host_(std::move(host)) {
  const Deadline deadline(patience, call);
  const Addresses addresses = look_up(host_, port, deadline);
  int code = 0;
  for (const addrinfo* each = addresses.get(); each != nullptr; each = each->ai_next) {
    const int number = socket(each->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    code = number < 0 ? errno : 0;
    descriptor_ = Descriptor(number);
    if (code == 0) code = connect_to(number, *each, deadline);
    if (code != 0) continue;
    const int on = 1;
    setsockopt(number, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    return;
  }
  throw system_failure(code);
}

void Socket::start_tls(const TlsOptions& options, Duration patience, Call& call) {
  const Deadline deadline(patience, call);
  tls_ = tls_session(descriptor_.number(), host_, options);
  while (true) {
    ERR_clear_error();
    const int result = SSL_connect(tls_.get());
    if (result == 1) return;
    check_tls(*tls_, result);
    wait(SSL_want_write(tls_.get()), Call::wait_slice);
    deadline.check(Kind::connection);
  }
}

std::size_t Socket::read(std::span<char> room) {
  if (!tls_) return moved_plainly(recv(descriptor_.number(), room.data(), room.size(), 0));
  std::size_t moved = 0;
  ERR_clear_error();
  if (SSL_read_ex(tls_.get(), room.data(), room.size(), &moved) != 1) check_tls(*tls_, 0);
  return moved;
}

std::size_t Socket::write(std::string_view bytes) {
  if (bytes.empty()) return 0;
  if (!tls_) {
    return moved_plainly(send(descriptor_.number(), bytes.data(), bytes.size(), MSG_NOSIGNAL));
  }
  std::size_t moved = 0;
  ERR_clear_error();
  if (SSL_write_ex(tls_.get(), bytes.data(), bytes.size(), &moved) != 1) check_tls(*tls_, 0);
  return moved;
}

void Socket::wait(bool writing, Duration longest) const {
  if (tls_ && SSL_pending(tls_.get()) > 0) return;
  await(descriptor_.number(), writing ? POLLIN | POLLOUT : POLLIN, longest);
}

}  // namespace streammill

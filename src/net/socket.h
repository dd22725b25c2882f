#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/call.h"
#include "base/descriptor.h"
#include "base/error.h"
#include "net/http.h"

struct ssl_st;

namespace streammill {

/// Its message is the bare cause, such as "connection refused", for the caller to explain.
class SocketFailure : public Error {
 public:
  enum class Kind : std::uint8_t {
    name_lookup,
    /// It was refused, has ended, or was not made in time.
    connection,
    untrusted,
    wrong_host,
    expired,
    /// The server wants a certificate that it trusts.
    own_certificate,
    other_tls,
  };

  SocketFailure(Kind kind, const std::string& cause)
      : Error(kind <= Kind::connection ? ErrorCode::unreachable : ErrorCode::tls, cause),
        kind_(kind) {}

  [[nodiscard]] Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

/// A TCP connection, perhaps with TLS, that never blocks for long. Not thread-safe. It closes
/// without a word, so that a forked child may drop its copy.
class Socket {
 public:
  /// Looks `host` up and connects, within `patience` and the call's timeout.
  Socket(std::string host, std::uint16_t port, Duration patience, Call& call);

  /// Throws invalid_config if the options' certificates cannot be used.
  void start_tls(const TlsOptions& options, Duration patience, Call& call);

  /// These two return how many bytes could be moved at once, perhaps none. Bytes that write()
  /// did not take have not reached the server, and must begin the next write.
  std::size_t read(std::span<char> room);
  std::size_t write(std::string_view bytes);

  /// Returns early once there may be something to read, or room to write if `writing`.
  void wait(bool writing, Duration longest) const;

  /// For polling several at once. TLS may hold bytes back, so read until none come before a poll.
  [[nodiscard]] int descriptor() const { return descriptor_.number(); }

 private:
  std::string host_;
  Descriptor descriptor_;
  std::shared_ptr<ssl_st> tls_;
};

}  // namespace streammill

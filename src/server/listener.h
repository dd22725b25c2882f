#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "base/bytes.h"
#include "server/exchange.h"
#include "server/exposure.h"

namespace streammill::server {

constexpr std::size_t max_request_bytes = 1024 * kibibyte;

/// The socket, TLS and HTTP/1.1. No other source includes cpp-httplib, which is slow to compile.
class Listener {
 public:
  /// Runs on many threads at once.
  using Handler = std::function<HttpResponse(const HttpRequest&)>;

  /// Answers from now on. Throws invalid_config if the address or the certificate cannot be used.
  Listener(const Exposure& exposure, Handler handler);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  Listener(Listener&&) = delete;
  Listener& operator=(Listener&&) = delete;
  /// Waits for the requests under way.
  ~Listener();

  [[nodiscard]] int port() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace streammill::server

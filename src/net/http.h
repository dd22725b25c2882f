#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "base/call.h"
#include "base/error.h"
#include "base/process_local.h"
#include "net/certificates.h"

namespace streammill {

struct TlsOptions {
  /// The authorities to trust, as PEM. Empty for this machine's.
  std::string authorities;
  /// For mutual TLS.
  PemBundle client;
  bool verify = true;
};

struct HttpRequest {
  std::string method = "GET";
  /// Without a user or password: errors quote it.
  std::string url;
  std::vector<std::pair<std::string, std::string>> headers;
  std::string body;
  TlsOptions tls;
  /// How long the server may send nothing. Connecting takes five seconds at most.
  Duration patience = std::chrono::seconds(10);
  /// Whether it may be sent again, if a kept connection closes without an answer.
  bool repeatable = true;
  std::size_t max_reply_bytes = 256 * mebibyte;
};

struct HttpReply {
  int status = 0;
  /// By their names in lower case.
  std::map<std::string, std::string, std::less<>> headers;
  std::string body;

  /// "" if there is none.
  [[nodiscard]] std::string header(std::string_view name) const;
};

/// No reply came. Its code is unreachable, tls or timeout, and its message names the host and the
/// cause but no remedy.
class HttpFailure : public Error {
 public:
  enum class Stage : std::uint8_t { name_lookup, connection, tls, exchange };

  HttpFailure(ErrorCode code, Stage stage, const std::string& message)
      : Error(code, message), stage_(stage) {}

  /// Only at `exchange` may the server have acted on the request.
  [[nodiscard]] Stage stage() const { return stage_; }

 private:
  Stage stage_;
};

/// Keeps its connections for the next request. Thread-safe, and usable after a fork.
class HttpClient {
 public:
  /// Any status is a reply. It follows no redirects.
  HttpReply send(const HttpRequest& request, Call& call);

 private:
  class Session;
  struct Idle {
    std::mutex mutex;
    std::vector<std::shared_ptr<Session>> sessions;
  };

  ProcessLocal<Idle> idle_;
};

/// Text as one segment of a URL's path, or as a value in its query.
std::string url_encoded(std::string_view text);

/// The value of an Authorization header.
std::string basic_authorization(std::string_view user, std::string_view password);

}  // namespace streammill

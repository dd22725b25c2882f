#include "lake/remote.h"

#include "base/backoff.h"
#include "base/text.h"

namespace streammill::lake {
namespace {

/// Longer outages are the caller's to wait for, and to report meanwhile.
constexpr Duration patience = std::chrono::seconds(3);
/// A large upload has used up that time before it first fails.
constexpr int least_tries = 3;
constexpr int too_many_requests = 429;
constexpr std::size_t longest_quote = 400;

[[noreturn]] void refuse_unknown(std::string_view server, const Error& cause) {
  throw Error(ErrorCode::commit_unknown,
              fmt("cannot tell whether {} made the change: {}. Look at the table before you "
                  "repeat it.",
                  server, cause.what()));
}

[[noreturn]] void refuse_unreachable(std::string_view server, const HttpFailure& failure) {
  if (failure.code() == ErrorCode::tls) {
    throw Error(ErrorCode::tls, fmt("cannot use TLS with {}: {}. For a private authority, set "
                                    "ssl.cabundle, or s3.ssl.cabundle for S3.",
                                    server, failure.what()));
  }
  throw Error(failure.code() == ErrorCode::timeout ? ErrorCode::timeout : ErrorCode::storage,
              fmt("cannot reach {}: {}. Check that it is up, and its address in `streammill "
                  "catalog show`.",
                  server, failure.what()));
}

}  // namespace

std::string RemoteAccess::get(std::string_view name) const {
  const auto found = settings.find(name);
  return found == settings.end() ? "" : found->second;
}

std::string RemoteAccess::quote(std::string_view words) const {
  // Cut after redacting, or half a secret would stay.
  const std::string clean = redacted(trim(words), secrets);
  const std::string line = printable(clean.substr(0, std::min(clean.find('\n'), longest_quote)));
  return line.ends_with('.') ? line : line + '.';
}

bool may_pass(int status) {
  return (status >= 500 && status != 501) || status == 408 || status == too_many_requests;
}

HttpReply send_patiently(HttpClient& http, const HttpRequest& request, std::string_view server,
                         Call& call) {
  Backoff backoff(call);
  for (int tries = 1;; ++tries, backoff.wait()) {
    call.check();
    const Duration sent = call.elapsed();
    const auto gives_up = [&](bool was_reached) {
      const bool is_owed = was_reached && tries < least_tries && !call.expired();
      return !is_owed && backoff.gives_up(patience);
    };
    try {
      HttpReply reply = http.send(request, call);
      const bool again =
          request.repeatable ? may_pass(reply.status) : reply.status == too_many_requests;
      if (!again || gives_up(true)) return reply;
    } catch (const HttpFailure& failure) {
      if (!request.repeatable && failure.stage() == HttpFailure::Stage::exchange) {
        refuse_unknown(server, failure);
      }
      // Not a silent server, which has been waited for long enough.
      const bool was_cut = failure.stage() == HttpFailure::Stage::exchange &&
                           call.elapsed() - sent < request.patience;
      if (failure.code() != ErrorCode::unreachable || gives_up(was_cut)) {
        refuse_unreachable(server, failure);
      }
    } catch (const Error& error) {
      if (request.repeatable || error.code() == ErrorCode::invalid_config) throw;
      refuse_unknown(server, error);
    }
  }
}

std::string without_end_slashes(std::string_view text) {
  return std::string(text.substr(0, text.find_last_not_of('/') + 1));
}

}  // namespace streammill::lake

#include "net/http.h"

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/base64.h"
#include "base/text.h"
#include "base/version.h"
#include "net/loopback.h"

namespace streammill {
namespace {

using Stage = HttpFailure::Stage;

constexpr Duration connect_patience = std::chrono::seconds(5);
constexpr std::size_t most_idle_sessions = 32;

template <auto release>
struct Releases {
  void operator()(auto* handle) const { release(handle); }
};
using HeaderList = std::unique_ptr<curl_slist, Releases<curl_slist_free_all>>;

struct Transfer {
  HttpReply reply;
  std::size_t limit = 0;
  bool too_large = false;
  std::string_view unsent;
};

std::size_t on_upload(char* bytes, std::size_t /*one*/, std::size_t size, void* opaque) {
  std::string_view& unsent = static_cast<Transfer*>(opaque)->unsent;
  const std::size_t copied = unsent.copy(bytes, size);
  unsent.remove_prefix(copied);
  return copied;
}

std::size_t on_body(char* bytes, std::size_t /*one*/, std::size_t size, void* opaque) {
  auto& transfer = *static_cast<Transfer*>(opaque);
  transfer.too_large = size > transfer.limit - transfer.reply.body.size();
  if (transfer.too_large) return CURL_WRITEFUNC_ERROR;
  transfer.reply.body.append(bytes, size);
  return size;
}

std::size_t on_header(char* bytes, std::size_t /*one*/, std::size_t size, void* opaque) {
  const std::string_view line(bytes, size);
  if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
    static_cast<Transfer*>(opaque)->reply.headers[lower_case(line.substr(0, colon))] =
        trim(line.substr(colon + 1));
  }
  return size;
}

HeaderList header_list(const HttpRequest& request) {
  // Without this, curl waits a second for leave to send a large body.
  HeaderList list(curl_slist_append(nullptr, "Expect:"));
  for (const auto& [name, value] : request.headers) {
    const std::string line = fmt("{}: {}", name, value);
    if (line.find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos) {
      throw Error(
          ErrorCode::invalid_config,
          fmt("the value for the {} header has a line break in it. Remove that.", printable(name)));
    }
    curl_slist_append(list.get(), line.c_str());
  }
  return list;
}

void set_pem(CURL* easy, CURLoption option, std::string pem) {
  if (pem.empty()) return;
  curl_blob blob{.data = pem.data(), .len = pem.size(), .flags = CURL_BLOB_COPY};
  curl_easy_setopt(easy, option, &blob);
}

void set_tls(CURL* easy, const TlsOptions& tls) {
  const std::string system = tls.authorities.empty() ? system_authorities() : "";
  const bool is_folder = !system.empty() && std::filesystem::is_directory(system);
  curl_easy_setopt(easy, CURLOPT_CAPATH, is_folder ? system.c_str() : nullptr);
  curl_easy_setopt(easy, CURLOPT_CAINFO, is_folder || system.empty() ? nullptr : system.c_str());
  set_pem(easy, CURLOPT_CAINFO_BLOB, tls.authorities);
  set_pem(easy, CURLOPT_SSLCERT_BLOB, tls.client.certificates);
  set_pem(easy, CURLOPT_SSLKEY_BLOB, tls.client.private_key);
  curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, tls.verify ? 1L : 0L);
  curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, tls.verify ? 2L : 0L);
}

std::string origin_of(std::string_view url) {
  const std::size_t host = url.find("://");
  return printable(url.substr(0, url.find('/', host == std::string_view::npos ? 0 : host + 3)));
}

/// curl has one code for a handshake that was refused and for one whose connection was cut.
bool was_cut(std::string_view cause) {
  constexpr auto signs = std::to_array<std::string_view>(
      {"Recv failure", "Send failure", "SSL_ERROR_SYSCALL", "unexpected eof", "reset by peer"});
  return std::ranges::any_of(
      signs, [cause](std::string_view sign) { return cause.find(sign) != std::string_view::npos; });
}

Stage stage_of(CURLcode code, std::string_view cause, bool was_sent) {
  if (code == CURLE_SSL_CONNECT_ERROR && was_cut(cause)) return Stage::connection;
  switch (code) {
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
      return Stage::name_lookup;
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CERTPROBLEM:
    case CURLE_SSL_CACERT_BADFILE:
    case CURLE_SSL_CLIENTCERT:
      return Stage::tls;
    case CURLE_SEND_FAIL_REWIND:
      return Stage::exchange;
    default:
      return was_sent ? Stage::exchange : Stage::connection;
  }
}

}  // namespace

/// One request at a time. The multi interface is what lets a wait be sliced.
class HttpClient::Session {
 public:
  HttpReply send(const HttpRequest& request, Call& call) {
    Transfer transfer{.limit = request.max_reply_bytes, .unsent = request.body};
    const HeaderList headers = header_list(request);
    configure(request, headers.get(), transfer);
    curl_multi_add_handle(multi_.get(), easy_.get());
    const auto remove = [this](CURL* easy) { curl_multi_remove_handle(multi_.get(), easy); };
    const std::unique_ptr<CURL, decltype(remove)> added(easy_.get(), remove);
    const CURLcode code = run(request, call);
    if (transfer.too_large) {
      throw Error(ErrorCode::limit_exceeded,
                  fmt("{} sent a reply of more than {}. Check that it is the right address.",
                      origin_of(request.url), format_bytes(transfer.limit)));
    }
    if (code != CURLE_OK) {
      const std::string_view cause = cause_[0] != 0 ? cause_.data() : curl_easy_strerror(code);
      const Stage stage = stage_of(code, cause, was_sent());
      throw HttpFailure(stage == Stage::tls ? ErrorCode::tls : ErrorCode::unreachable, stage,
                        fmt("no answer from {} ({})", origin_of(request.url), printable(cause)));
    }
    transfer.reply.status = static_cast<int>(info(CURLINFO_RESPONSE_CODE));
    return std::move(transfer.reply);
  }

 private:
  void configure(const HttpRequest& request, curl_slist* headers, Transfer& transfer) {
    CURL* easy = easy_.get();
    curl_easy_reset(easy);
    cause_[0] = 0;
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, cause_.data());
    curl_easy_setopt(easy, CURLOPT_URL, request.url.c_str());
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    // Such a request may carry credentials without TLS, and a proxy's loopback is another one.
    if (is_loopback_url(request.url)) curl_easy_setopt(easy, CURLOPT_NOPROXY, "*");
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    // Ctrl-C must not wait for a name server.
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, connect_patience.count());
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, static_cast<long>(256 * kibibyte));
    curl_easy_setopt(easy, CURLOPT_USERAGENT, fmt("streammill/{}", version()).c_str());
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, &transfer);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, &transfer);
    if (request.method != "GET") {
      curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, std::ssize(request.body));
      // curl cannot send again what it was given by a callback.
      curl_easy_setopt(easy, CURLOPT_POSTFIELDS,
                       request.repeatable ? request.body.c_str() : nullptr);
      curl_easy_setopt(easy, CURLOPT_READFUNCTION, on_upload);
      curl_easy_setopt(easy, CURLOPT_READDATA, &transfer);
      curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request.method.c_str());
    }
    if (lower_case(request.url).starts_with("https:")) set_tls(easy, request.tls);
  }

  CURLcode run(const HttpRequest& request, Call& call) {
    Duration last_moved = call.elapsed();
    for (curl_off_t moved = 0;;) {
      int running = 0;
      curl_multi_perform(multi_.get(), &running);
      if (const CURLMsg* done = curl_multi_info_read(multi_.get(), &running))
        return done->data.result;
      call.check();
      const curl_off_t now = info(CURLINFO_SIZE_DOWNLOAD_T) + info(CURLINFO_SIZE_UPLOAD_T);
      if (std::exchange(moved, now) != now) last_moved = call.elapsed();
      const Duration silent = call.elapsed() - last_moved;
      if (call.expired() || silent > request.patience) {
        throw HttpFailure(
            call.expired() ? ErrorCode::timeout : ErrorCode::unreachable,
            was_sent() ? Stage::exchange : Stage::connection,
            fmt("no answer from {} in {}", origin_of(request.url),
                format_duration(call.expired() ? call.timeout().value_or(silent) : silent)));
      }
      curl_multi_poll(multi_.get(), nullptr, 0, static_cast<int>(Call::wait_slice.count()),
                      nullptr);
    }
  }

  [[nodiscard]] bool was_sent() const { return info(CURLINFO_REQUEST_SIZE) > 0; }

  [[nodiscard]] curl_off_t info(CURLINFO what) const {
    static_assert(sizeof(long) == sizeof(curl_off_t));
    curl_off_t value = 0;
    curl_easy_getinfo(easy_.get(), what, &value);
    return value;
  }

  std::unique_ptr<CURL, Releases<curl_easy_cleanup>> easy_{curl_easy_init()};
  std::unique_ptr<CURLM, Releases<curl_multi_cleanup>> multi_{curl_multi_init()};
  std::array<char, CURL_ERROR_SIZE> cause_{};
};

std::string HttpReply::header(std::string_view name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

HttpReply HttpClient::send(const HttpRequest& request, Call& call) {
  [[maybe_unused]] static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  Idle& idle = idle_.get();
  std::shared_ptr<Session> session;
  if (const std::scoped_lock lock(idle.mutex); !idle.sessions.empty()) {
    session = std::move(idle.sessions.back());
    idle.sessions.pop_back();
  }
  if (!session) session = std::make_shared<Session>();
  HttpReply reply = session->send(request, call);
  const std::scoped_lock lock(idle.mutex);
  if (idle.sessions.size() < most_idle_sessions) idle.sessions.push_back(std::move(session));
  return reply;
}

std::string url_encoded(std::string_view text) {
  std::string encoded;
  // A segment of dots alone would be taken as a step up the path.
  const bool only_dots = text.find_first_not_of('.') == std::string_view::npos;
  for (const char byte : text) {
    const bool plain = (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
                       (byte >= '0' && byte <= '9') || byte == '-' || byte == '_' || byte == '~' ||
                       (byte == '.' && !only_dots);
    encoded += plain ? std::string(1, byte) : fmt("%{:02X}", static_cast<unsigned char>(byte));
  }
  return encoded;
}

std::string basic_authorization(std::string_view user, std::string_view password) {
  return "Basic " + to_base64(fmt("{}:{}", user, password));
}

}  // namespace streammill

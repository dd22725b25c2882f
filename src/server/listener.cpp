#include "server/listener.h"

#define CPPHTTPLIB_OPENSSL_SUPPORT
#define CPPHTTPLIB_LISTEN_BACKLOG 1024
// How often an idle connection's thread wakes to see whether the server is stopping.
#define CPPHTTPLIB_KEEPALIVE_TIMEOUT_CHECK_INTERVAL_USECOND 500'000
#include <httplib.h>

#include <atomic>
#include <cerrno>
#include <system_error>
#include <thread>

#include "base/error.h"
#include "base/small_file.h"
#include "base/text.h"
#include "net/tls_session.h"
#include "server/route.h"

namespace streammill::server {
namespace {

constexpr int thread_count = 256;
constexpr std::size_t most_waiting = 512;
/// std::regex, which cpp-httplib matches paths with, recurses for each character.
constexpr std::size_t longest_path = 2048;

/// A thread for each connection, and a count of those open.
class Connections final : public httplib::TaskQueue {
 public:
  explicit Connections(std::atomic<int>& open) : open_(&open) {}

  bool enqueue(std::function<void()> serve) override {
    return pool_.enqueue([open = open_, serve = std::move(serve)] {
      ++*open;
      serve();
      --*open;
    });
  }

  void shutdown() override { pool_.shutdown(); }

 private:
  std::atomic<int>* open_;
  httplib::ThreadPool pool_{thread_count, thread_count, most_waiting};
};

std::unique_ptr<httplib::Server> make_server(const Exposure& exposure) {
  if (!exposure.has_tls()) return std::make_unique<httplib::Server>();
  const Exposure::Options& options = exposure.options();
  const std::string chain =
      read_small_file(options.certificate, max_request_bytes, "the certificate");
  const std::string key = read_small_file(options.key, max_request_bytes, "the certificate's key");
  auto server = std::make_unique<httplib::SSLServer>([&](httplib::tls::ctx_t context) {
    try {
      const PemBundle own{.certificates = parse_certificates(chain, "", "").certificates,
                          .private_key = parse_certificates(key, "", "").private_key};
      present(static_cast<SSL_CTX*>(context), own);
      return !own.certificates.empty();
    } catch (const Error&) {
      return false;  // Its remedy would name a profile's fields.
    }
  });
  if (!server->is_valid()) {
    throw Error(ErrorCode::invalid_config,
                fmt("{} and {} are not a certificate and its key. Both must be PEM, DER or PKCS12, "
                    "and the key must have no password.",
                    in_quotes(options.certificate.native()), in_quotes(options.key.native())));
  }
  return server;
}

HttpRequest plain(const httplib::Request& request) {
  HttpRequest made{.method = request.method,
                   .target = request.target,
                   .body = request.body,
                   .peer = request.remote_addr};
  for (const auto& [name, value] : request.headers) {
    std::string& joined = made.headers[lower_case(name)];
    joined += joined.empty() ? value : "," + value;
  }
  return made;
}

/// Words what cpp-httplib refused by itself.
void explain(const httplib::Request&, httplib::Response& response) {
  if (!response.body.empty()) return;
  const auto status = static_cast<Status>(response.status);
  const Refusal refusal =
      status == Status::too_large
          ? Refusal(status, "too_large",
                    fmt("a request may have {} bytes of JSON. Send less.",
                        with_commas(max_request_bytes)))
          : Refusal(status, "bad_request",
                    fmt("the request cannot be taken ({}). Check its method, address and headers.",
                        httplib::status_message(response.status)));
  response.set_content(Reply(refusal.body()).body, "application/json");
}

httplib::Server::HandlerResponse prepare(const httplib::Request& request,
                                         httplib::Response& response) {
  // After a DELETE or POST without a length, cpp-httplib would discard the connection's next
  // request as the rest of this one's body.
  if (!request.has_header("Content-Length") && !request.has_header("Transfer-Encoding")) {
    const_cast<httplib::Request&>(request).set_header("Content-Length", "0");
  }
  if (request.path.size() <= longest_path) return httplib::Server::HandlerResponse::Unhandled;
  response.status = httplib::StatusCode::UriTooLong_414;
  return httplib::Server::HandlerResponse::Handled;
}

void configure(httplib::Server& server) {
  server.set_default_headers(
      {{"Cache-Control", "no-store"},
       {"Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'"},
       {"Cross-Origin-Resource-Policy", "same-origin"},
       {"Referrer-Policy", "no-referrer"},
       {"X-Content-Type-Options", "nosniff"}});
  server.set_payload_max_length(max_request_bytes);
  server.set_keep_alive_max_count(10'000);
  server.set_tcp_nodelay(true);
  // The default is SO_REUSEPORT, under which two servers would share a port's requests.
  server.set_socket_options([](int socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });
  server.set_error_handler(httplib::Server::Handler(explain));
  server.set_pre_routing_handler(prepare);
}

int bind_port(httplib::Server& server, const Exposure::Options& options) {
  int port = static_cast<int>(options.port);
  if (port == 0) {
    port = server.bind_to_any_port(options.host);
  } else if (!server.bind_to_port(options.host, port)) {
    port = -1;
  }
  if (port > 0) return port;
  const int cause = errno;
  throw Error(ErrorCode::invalid_config,
              fmt("cannot listen on port {} of {} ({}). Choose another with {}.", options.port,
                  options.host, std::generic_category().message(cause),
                  cause == EADDRNOTAVAIL ? "--host" : "--port, where 0 takes any that is free"));
}

}  // namespace

struct Listener::State {
  std::atomic<int> open = 0;
  std::unique_ptr<httplib::Server> server;
  int port = 0;
  std::jthread acceptor;
};

Listener::Listener(const Exposure& exposure, Handler handler) : state_(std::make_unique<State>()) {
  state_->server = make_server(exposure);
  httplib::Server& server = *state_->server;
  std::atomic<int>& open = state_->open;
  configure(server);
  server.new_task_queue = [&open] { return new Connections(open); };

  const httplib::Server::Handler answer = [&open, handler = std::move(handler)](
                                              const httplib::Request& request,
                                              httplib::Response& response) {
    HttpResponse made = handler(plain(request));
    response.status = static_cast<int>(made.status);
    // In place of the defaults.
    for (const auto& [name, value] : made.headers) response.headers.erase(name);
    for (const auto& [name, value] : made.headers) response.set_header(name, value);
    if (!made.body.empty()) response.set_content(std::move(made.body), made.media_type);
    // An idle connection holds a thread, so none is kept while threads are short.
    if (open > thread_count * 3 / 4) response.set_header("Connection", "close");
  };
  const std::string any = "[\\s\\S]*";
  server.Get(any, answer).Post(any, answer).Put(any, answer);
  server.Patch(any, answer).Delete(any, answer).Options(any, answer);

  state_->port = bind_port(server, exposure.options());
  state_->acceptor = std::jthread([&server] { server.listen_after_bind(); });
  server.wait_until_ready();
}

Listener::~Listener() { state_->server->stop(); }

int Listener::port() const { return state_->port; }

}  // namespace streammill::server

#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "net/ip_address.h"
#include "server/exchange.h"

namespace streammill::server {

/// Where a server listens and how people reach it, and so which requests can be meant for it.
class Exposure {
 public:
  static constexpr int default_port = 8470;

  /// As `streammill serve` takes them.
  struct Options {
    std::string host = "127.0.0.1";
    /// 0 for any that is free.
    std::int64_t port = default_port;
    std::filesystem::path certificate;
    std::filesystem::path key;
    /// The https:// address that people use.
    std::string url;
    /// The addresses, or networks such as 10.0.0.0/8, of the proxies that end TLS.
    std::vector<std::string> proxies;
  };

  /// Throws invalid_argument, above all if passwords would cross a network in the clear.
  explicit Exposure(Options options);

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] bool has_tls() const { return !options_.certificate.empty(); }
  /// Whether browsers reach it by https.
  [[nodiscard]] bool is_secure() const { return has_tls() || !proxies_.empty(); }
  /// The socket's own address, once its port is known.
  [[nodiscard]] std::string local_url(int port) const;
  [[nodiscard]] std::string public_url(int port) const;

  /// Throws a Refusal for a request that went round the proxy, or that names another host, as one
  /// does when a page's own name has been pointed at this machine.
  void check_destination(const HttpRequest& request) const;
  /// For a request that may change something: throws a Refusal if another site's page sent it.
  /// One that relies on a cookie must prove that none did.
  void check_origin(const HttpRequest& request, bool has_cookie) const;
  /// Throws a Refusal unless the client used TLS, or is on this machine.
  void check_private(const HttpRequest& request) const;
  /// The peer's, or what a stated proxy says of its own client.
  [[nodiscard]] std::string client_address(const HttpRequest& request) const;

 private:
  struct Network {
    IpAddress first;
    int bits = IpAddress::bits;
  };

  static Network read_network(const std::string& text);
  [[nodiscard]] bool is_proxy(const IpAddress& address) const;

  Options options_;
  std::vector<Network> proxies_;
};

}  // namespace streammill::server

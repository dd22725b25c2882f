#include "server/exposure.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"

namespace streammill::server {
namespace {

constexpr std::string_view https = "https://";

[[noreturn]] void refuse(const std::string& message) {
  throw Error(ErrorCode::invalid_argument, message);
}

/// Of "host:port" or "[::1]:port", in lower case.
std::string host_of(std::string_view authority) {
  if (authority.starts_with('[')) return lower_case(authority.substr(1, authority.find(']') - 1));
  return lower_case(authority.substr(0, authority.find(':')));
}

/// As a browser writes it in an Origin header.
std::string origin_of(std::string_view url) {
  std::string origin = lower_case(url);
  if (origin.ends_with('/')) origin.pop_back();
  if (origin.ends_with(":443")) origin.resize(origin.size() - 4);
  constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyz0123456789.-_:[]";
  if (!origin.starts_with(https) || host_of(origin.substr(https.size())).empty() ||
      origin.find_first_not_of(letters, https.size()) != std::string::npos) {
    refuse("--url takes https://HOST or https://HOST:PORT, with no path.");
  }
  return origin;
}

}  // namespace

Exposure::Exposure(Options options) : options_(std::move(options)) {
  if (options_.port < 0 || options_.port > 65535) {
    refuse("--port must be from 1 to 65535, or 0 for any that is free.");
  }
  const auto address = IpAddress::parse(options_.host == "localhost" ? "127.0.0.1" : options_.host);
  if (!address) {
    refuse(fmt("--host takes an IP address of this machine, not {}. A name belongs in --url.",
               in_quotes(options_.host)));
  }
  options_.host = address->text();
  if (options_.certificate.empty() != options_.key.empty()) {
    refuse("--tls-cert and --tls-key go together. Give both.");
  }
  for (const std::string& proxy : options_.proxies) proxies_.push_back(read_network(proxy));
  if (!address->is_loopback() && !is_secure()) {
    refuse(
        fmt("other machines can reach {}, so passwords would cross the network in the clear. "
            "Give --tls-cert and --tls-key, or name the proxy that ends TLS with --proxy and "
            "--url.",
            options_.host));
  }
  if (options_.url.empty()) {
    if (!proxies_.empty()) refuse("--proxy needs --url, the https:// address that people use.");
    return;
  }
  options_.url = origin_of(options_.url);
  if (!is_secure()) refuse("--url needs --tls-cert and --tls-key, or the --proxy that ends TLS.");
}

Exposure::Network Exposure::read_network(const std::string& text) {
  const std::size_t slash = text.find('/');
  const auto address = IpAddress::parse(text.substr(0, slash));
  const int width = text.find(':') == std::string::npos ? 32 : IpAddress::bits;
  int bits =
      slash == std::string::npos ? width : to_number<int>(text.substr(slash + 1)).value_or(0);
  if (!address || bits < 1 || bits > width) {
    refuse(fmt("--proxy takes an IP address or a network such as 10.0.0.0/8, not {}.",
               in_quotes(text)));
  }
  bits += IpAddress::bits - width;
  return {address->prefix(bits), bits};
}

bool Exposure::is_proxy(const IpAddress& address) const {
  return std::ranges::any_of(
      proxies_, [&](const Network& each) { return address.prefix(each.bits) == each.first; });
}

std::string Exposure::local_url(int port) const {
  const std::string& host = options_.host;
  return fmt("{}://{}:{}", has_tls() ? "https" : "http",
             host.find(':') == std::string::npos ? host : fmt("[{}]", host), port);
}

std::string Exposure::public_url(int port) const {
  return options_.url.empty() ? local_url(port) : options_.url;
}

void Exposure::check_destination(const HttpRequest& request) const {
  const auto peer = IpAddress::parse(request.peer);
  if (!has_tls() && !(peer && (peer->is_loopback() || is_proxy(*peer)))) {
    throw Refusal(Status::forbidden, "not_through_proxy",
                  fmt("{} is not this server's proxy. Use {}, or start the server with that "
                      "address as a --proxy.",
                      printable(request.peer), options_.url));
  }
  const std::string host = host_of(request.header("host"));
  if (host == "localhost" || IpAddress::parse(host) ||
      (!options_.url.empty() && host == host_of(options_.url.substr(https.size())))) {
    return;
  }
  throw Refusal(Status::misdirected, "unknown_host",
                fmt("this server does not answer to {}. Use its own address, or start it with "
                    "that name in --url.",
                    in_quotes(host)));
}

void Exposure::check_origin(const HttpRequest& request, bool has_cookie) const {
  if (!request.headers.contains("origin")) {
    if (!has_cookie) return;
    throw Refusal(Status::forbidden, "cross_site",
                  "a change made with a session cookie needs an Origin header with this server's "
                  "address. Add one, or use an API token.");
  }
  const std::string origin = lower_case(request.header("origin"));
  const std::string own = (has_tls() ? "https://" : "http://") + lower_case(request.header("host"));
  // Behind a proxy, the same name by plain http is another site.
  const bool is_direct = proxies_.empty() || host_of(request.header("host")) !=
                                                 host_of(options_.url.substr(https.size()));
  if ((is_direct && origin == own) || (!options_.url.empty() && origin == options_.url)) return;
  throw Refusal(Status::forbidden, "cross_site",
                fmt("a page of {} may not use this server. If that is the server's own address, "
                    "start it with that as --url.",
                    in_quotes(origin)));
}

void Exposure::check_private(const HttpRequest& request) const {
  const auto peer = IpAddress::parse(request.peer);
  const bool is_forwarded = std::ranges::any_of(request.headers, [](const auto& header) {
    const std::string& name = header.first;
    return name.starts_with("x-forwarded-") || name == "forwarded" || name == "x-real-ip" ||
           name == "via";
  });
  if (!is_forwarded && (has_tls() || (peer && peer->is_loopback()))) return;
  // A proxy may take plain http as well, so it must say which this was.
  const std::vector<std::string> schemes = split(request.header("x-forwarded-proto"), ',');
  const auto is_https = [](const std::string& each) { return lower_case(trim(each)) == "https"; };
  if ((has_tls() || (peer && is_proxy(*peer))) && !schemes.empty() &&
      std::ranges::all_of(schemes, is_https)) {
    return;
  }
  throw Refusal(Status::forbidden, "needs_tls",
                "credentials are given only over TLS, or on loopback. Use the server's https:// "
                "address. A proxy must be stated with --proxy, and send X-Forwarded-Proto: https.");
}

std::string Exposure::client_address(const HttpRequest& request) const {
  std::optional<IpAddress> client = IpAddress::parse(request.peer);
  if (!client) return printable(request.peer);
  // Each proxy appends its peer. What comes before the last stranger is the stranger's own word.
  const std::vector<std::string> hops = split(request.header("x-forwarded-for"), ',');
  for (const std::string& hop : std::views::reverse(hops)) {
    const auto earlier = IpAddress::parse(trim(hop));
    if (!earlier || !is_proxy(*client)) break;
    client = earlier;
  }
  return client->text();
}

}  // namespace streammill::server

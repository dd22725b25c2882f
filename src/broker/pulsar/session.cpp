#include "broker/pulsar/session.h"

#include <algorithm>
#include <utility>

#include "base/backoff.h"
#include "base/text.h"
#include "broker/pulsar/errors.h"
#include "broker/suspect_silence.h"

namespace streammill::pulsar {
namespace {

std::string hosts_of(std::string_view url) {
  const std::size_t scheme = url.find("://");
  if (scheme != std::string_view::npos) url.remove_prefix(scheme + 3);
  return std::string(url.substr(0, url.find('/')));
}

}  // namespace

void Session::retrying(Patience patience, Call& call, const std::function<void()>& work) {
  for (std::optional<Backoff> backoff;;) {
    try {
      patience_ = patience;
      work();
      return;
    } catch (const Interrupted& error) {
      owners_.clear();
      // The first time is usually a connection that the broker closed while it was idle.
      if (!backoff) {
        backoff.emplace(call);
      } else if (backoff->gives_up(patience.all_down)) {
        throw ConnectionFailure(error.code(), error.step(), error.what());
      } else {
        backoff->wait();
      }
    }
  }
}

std::shared_ptr<Connection> Session::connect(const Route& route, std::string address, Call& call) {
  std::erase_if(connections_, [](const auto& each) { return each.second->lost(); });
  if (const auto found = connections_.find(route); found != connections_.end()) {
    return found->second;
  }
  access_ = options_->access();
  auto connection = std::make_shared<Connection>(route, std::move(address), access_, call);
  return connections_[route] = std::move(connection);
}

std::shared_ptr<Connection> Session::service(Call& call) {
  std::vector<std::string> hosts = split(hosts_of(access_.service_url), ',');
  if (service_) std::ranges::rotate(hosts, std::ranges::find(hosts, service_->server));
  for (std::size_t i = 0;; ++i) {
    try {
      service_ = Route{.server = hosts.at(i)};
      return connect(*service_, address(), call);
    } catch (const ConnectionFailure& error) {
      if (error.code() != ErrorCode::unreachable || i + 1 == hosts.size()) throw;
    }
  }
}

std::shared_ptr<Connection> Session::connect_to(const Reply::Owner& owner, Call& call) {
  const std::string broker = hosts_of(uses_tls(access_) ? owner.tls_url : owner.url);
  if (broker.empty()) {
    throw ConnectionFailure(
        ErrorCode::broker, ConnectionStep::advertised_addresses,
        fmt("a broker of {} advertises no address {} TLS. Use the other kind of service_url, or "
            "set listener_name.",
            address(), uses_tls(access_) ? "with" : "without"));
  }
  if (owner.through_proxy || broker == service_->server) {
    const bool is_itself = broker == service_->server;
    return connect({service_->server, is_itself ? "" : broker}, address(), call);
  }
  try {
    return connect({.server = broker}, redacted(printable(broker), access_.secrets), call);
  } catch (const ConnectionFailure& error) {
    if (error.code() != ErrorCode::unreachable) throw;
    throw Interrupted(error.code(), ConnectionStep::advertised_addresses,
                      fmt("{} answered, but sent streammill on to an address that does not: {} If "
                          "it is, correct its advertisedAddress or set listener_name.",
                          address(), error.what()));
  }
}

std::vector<std::shared_ptr<Connection>> Session::owners(std::span<const std::string> topics,
                                                         std::string_view action, Call& call) {
  constexpr int most_redirects = 20;
  constexpr std::size_t most_remembered = 10'000;
  if (owners_.size() > most_remembered) owners_.clear();
  std::vector<std::shared_ptr<Connection>> found(topics.size());
  std::vector<std::size_t> unknown;
  std::vector<Request> lookups;
  for (std::size_t i = 0; i < topics.size(); ++i) {
    found[i] = owners_[topics[i]].lock();
    if (found[i] && !found[i]->lost()) continue;
    unknown.push_back(i);
    lookups.push_back({service(call), commands::lookup(topics[i], false, access_.listener)});
  }
  for (int redirects = 0; !unknown.empty(); ++redirects) {
    if (redirects > most_redirects)
      accept({.refusal = Refusal::unknown, .text = "its brokers pass it round"}, action);
    const std::vector<Reply> replies = demand(std::exchange(lookups, {}), action, call);
    const std::vector<std::size_t> asked = std::exchange(unknown, {});
    for (std::size_t j = 0; j < asked.size(); ++j) {
      const std::size_t i = asked[j];
      const Reply::Owner& owner = replies[j].owner;
      found[i] = connect_to(owner, call);
      if (owner.redirect) {
        unknown.push_back(i);
        lookups.push_back(
            {found[i], commands::lookup(topics[i], owner.authoritative, access_.listener)});
      } else {
        owners_[topics[i]] = found[i];
      }
    }
  }
  return found;
}

std::vector<Reply> Session::ask(std::span<const Request> requests, Call& call) {
  std::vector<std::int64_t> ids;
  ids.reserve(requests.size());
  for (const Request& request : requests) ids.push_back(request.connection->ask(request.command));
  std::vector<Reply> replies;
  for (Duration since = call.elapsed(); replies.size() < requests.size();) {
    Connection& connection = *requests[replies.size()].connection;
    if (std::optional<Reply> reply = connection.take_answer(ids[replies.size()])) {
      replies.push_back(std::move(*reply));
      since = call.elapsed();
      continue;
    }
    connection.require();
    check(since, call);
    // An answer may be queued behind messages.
    if (exchange()) since = call.elapsed();
  }
  return replies;
}

std::vector<Reply> Session::demand(std::span<const Request> requests, std::string_view action,
                                   Call& call) {
  std::vector<Reply> replies = ask(requests, call);
  for (const Reply& reply : replies) accept(reply, action);
  return replies;
}

void Session::accept(const Reply& reply, std::string_view action) const {
  throw_if_refused(reply, action, access_.secrets);
}

void Session::flush() {
  for (const auto& [route, connection] : connections_) connection->flush();
}

bool Session::exchange(Duration longest) {
  std::vector<pollfd> sockets;
  sockets.reserve(connections_.size());
  for (const auto& [route, connection] : connections_) sockets.push_back(connection->interest());
  poll(sockets.data(), sockets.size(), static_cast<int>(longest.count()));
  bool arrived = false;
  for (const auto& [route, connection] : connections_) arrived |= connection->exchange();
  return arrived;
}

void Session::check(Duration since, Call& call) {
  call.check();
  const Duration silent = call.elapsed() - since;
  const bool given_up = silent >= patience_.silent;
  if (!given_up && !call.expired()) return;
  if (given_up || silent >= suspect_silence) {
    for (const auto& [route, connection] : connections_) connection->close("it fell silent");
  }
  if (given_up) throw silence_error(address(), silent);
  throw timeout_error(address(), call.elapsed());
}

SessionPool::Lease SessionPool::acquire() {
  std::unique_ptr<Session> session;
  {
    Idle& idle = idle_.get();
    const std::scoped_lock lock(idle.mutex);
    if (!idle.sessions.empty()) {
      session = std::move(idle.sessions.back());
      idle.sessions.pop_back();
    }
  }
  if (!session) session = std::make_unique<Session>(options_);
  return {session.release(), [this](Session* released) {
            constexpr std::size_t most_idle = 4;
            std::unique_ptr<Session> used(released);
            Idle& idle = idle_.get();
            const std::scoped_lock lock(idle.mutex);
            if (idle.sessions.size() < most_idle) idle.sessions.push_back(std::move(used));
          }};
}

}  // namespace streammill::pulsar

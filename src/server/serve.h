#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "base/descriptor.h"
#include "jobs/host.h"
#include "server/dispatcher.h"
#include "server/exposure.h"
#include "server/listener.h"
#include "server/sign_in_link.h"

namespace streammill::server {

/// A home folder's server. It answers HTTP for as long as it exists.
class Server {
 public:
  /// `stop` cancels the requests under way, and ends supervise().
  Server(jobs::Host host, Exposure exposure, std::stop_token stop);

  /// The address that people use.
  [[nodiscard]] std::string url() const { return exposure_.public_url(listener_->port()); }
  /// Its address, and the set-up link if there was no administrator.
  [[nodiscard]] std::string greeting() const;

  /// Keeps pipelines running and runs jobs, until the stop.
  void supervise() const;

  /// As if it had come by the socket.
  HttpResponse answer(const HttpRequest& request) { return dispatcher_->answer(request); }
  SignInLink& sign_in_link() { return *sign_in_link_; }

 private:
  jobs::Host host_;
  Exposure exposure_;
  std::stop_token stop_;
  Descriptor claim_;
  bool was_set_up_;
  std::string setup_code_;
  std::shared_ptr<SignInLink> sign_in_link_ = std::make_shared<SignInLink>();
  Api api_;
  std::unique_ptr<Dispatcher> dispatcher_;
  std::optional<Listener> listener_;
};

/// What any server gives at /api/openapi.json. It needs no home folder.
Json describe_api();

}  // namespace streammill::server

#pragma once

#include <memory>
#include <mutex>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "lake/remote.h"

namespace streammill::lake {

/// A signed-in connection to a REST catalog. Thread-safe, and usable after a fork.
class RestClient {
 public:
  explicit RestClient(AccessSource source) : source_(std::move(source)) {}

  /// The user's settings, over the catalog's defaults and under its overrides. With `afresh`, it
  /// resolves them and signs in again.
  RemoteAccess access(Call& call, bool afresh = false);

  /// A namespace as one segment of a path, or as a value in a query.
  std::string encoded(const std::vector<std::string>& levels, Call& call);

  /// The request's `url` is what follows /v1/PREFIX/. Signs in again, once, if the token is
  /// refused. Otherwise it is as send_patiently().
  HttpReply send(HttpRequest request, Call& call);

  /// Throws the Error for a failed reply to the attempt to `action`.
  [[noreturn]] void refuse(const HttpReply& reply, std::string_view action) const;

  /// Whether the catalog itself said that something is missing, and not a proxy in front of it.
  [[nodiscard]] static bool is_not_found(const HttpReply& reply);

 private:
  struct Session;
  struct Current {
    std::mutex mutex;
    std::shared_ptr<const Session> session;
  };

  [[nodiscard]] std::shared_ptr<const Session> current() const;
  std::shared_ptr<const Session> session(Call& call);
  std::shared_ptr<const Session> open(Call& call);
  void fetch_token(Session& session, Call& call);
  void configure(Session& session, Call& call);

  AccessSource source_;
  HttpClient http_;
  mutable ProcessLocal<Current> current_;
};

/// The members of `object[name]` that are strings, if it has such an object.
Properties strings_in(const nlohmann::json& object, const char* name);

/// Lays settings that a catalog sent over `access`. S3's keys are replaced as a set, and whatever
/// looks like a secret is kept out of errors.
void overlay(RemoteAccess& access, const Properties& sent);

}  // namespace streammill::lake

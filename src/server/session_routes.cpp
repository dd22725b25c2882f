#include <array>

#include "base/text.h"
#include "base/version.h"
#include "server/audit.h"
#include "server/core_routes.h"
#include "server/credentials.h"
#include "server/secrecy.h"
#include "server/throttle.h"

namespace streammill::server {
namespace {

constexpr std::array permissions{Need::admin, Need::manage_streams, Need::use_streams};

constexpr std::string_view setup_instructions =
    R"(To make the first administrator, open this link in a browser, or post to it:

  curl 'LINK' --json '{"name": "NAME", "password": "PASSWORD"}'

Or run `streammill user add NAME --admin` on the server's machine, which asks for the password.
`streammill user token NAME` then gives a token for the API.
)";

Schema identity_schema() {
  Schema::Fields fields{{"id", Schema::integer()}, {"name", Schema::text()}};
  for (const Need need : permissions) fields.emplace_back(name_of(need), Schema::boolean());
  return Schema::object(fields).named("Identity");
}

Json identity(const Caller& caller) {
  Json person{{"id", caller.id()}, {"name", caller.name()}};
  for (const Need need : permissions) person[name_of(need)] = caller.has(need);
  return person;
}

Reply welcome(const Request& request) {
  Store store(request.home, Store::Access::reading);
  return Reply(Json{{"identity", request.credential == 0 ? Json() : identity(request.caller)},
                    {"set_up", has_administrator(store)},
                    {"version", version()}});
}

Reply open_session(Store& store, const User& user, Request& request) {
  Credential session{.kind = Credential::Kind::session,
                     .user = user.id,
                     .created = request.now,
                     .expires = request.now + session_lifetime};
  request.caller = caller_for(store, user);
  request.audit.target = user.name;
  Reply reply(identity(request.caller));
  reply.session = issue(store, session);
  store.commit();
  return reply;
}

/// The account as it was when `password` matched. Empty whether it is the name or the password
/// that is wrong.
std::optional<User> try_password(Throttle& throttle, const Request& request,
                                 const std::string& name, const std::string& password) {
  throttle.charge(name, request.address, request.now);
  User user = [&] {
    Store store(request.home, Store::Access::reading);
    return find_user(store, name).value_or(User{});
  }();
  if (is_password(password, user.password_hash)) {
    throttle.refund(name, request.address, request.now);
    return user;
  }
  Store store(request.home, Store::Access::writing);
  // Not `name`: one that is nobody's may be a password, typed in the wrong place.
  record(store, {.time = request.now,
                 .actor = request.caller.name(),
                 .address = request.address,
                 .action = "session.refused",
                 .target = user.name});
  store.commit();
  return std::nullopt;
}

/// The account as it is now, unless its password has changed since it was tried.
std::optional<User> afresh(Store& store, const User& tried) {
  std::optional<User> user = find_user(store, tried.name);
  if (user && user->password_hash != tried.password_hash) user.reset();
  return user;
}

Reply sign_in(Throttle& throttle, Request& request) {
  const Json& body = request.body;
  if (const auto tried = try_password(throttle, request, body.at("name"), body.at("password"))) {
    Store store(request.home, Store::Access::writing);
    if (const auto user = afresh(store, *tried)) return open_session(store, *user, request);
  }
  throw Refusal(Status::unauthorized, "wrong_password",
                "the name or the password is wrong. Try again.");
}

Reply sign_in_by_link(SignInLink& link, Request& request) {
  if (const auto name = link.redeem(request.body.at("code").get<std::string>(), request.now)) {
    Store store(request.home, Store::Access::writing);
    if (const auto user = find_user(store, *name)) return open_session(store, *user, request);
  }
  throw Refusal(Status::forbidden, "link_closed",
                "this link is wrong, used or over an hour old. Take the newest one from the "
                "terminal that gave it, or sign in with a password.");
}

Reply sign_out(Request& request) {
  Store store(request.home, Store::Access::writing);
  revoke(store, request.credential);
  store.commit();
  request.audit.target = request.caller.name();
  Reply reply;
  reply.session = "";
  return reply;
}

Reply change_password(Throttle& throttle, Request& request) {
  const std::string& name = request.caller.name();
  if (const auto tried = try_password(throttle, request, name, request.body.at("current"))) {
    const std::string hash = hash_password(request.body.at("new").get<std::string>());
    Store store(request.home, Store::Access::writing);
    if (auto user = afresh(store, *tried)) {
      user->password_hash = hash;
      update_user(store, *user);
      end_other_sessions(store, user->id, request.credential);
      store.commit();
      request.audit.target = name;
      return {};
    }
  }
  throw Refusal(Status::forbidden, "wrong_password", "the current password is wrong. Try again.");
}

class SetupLink {
 public:
  SetupLink(const std::string& code, TimePoint now)
      : digest_(digest_of(code)), expires_(now + setup_lifetime) {}

  [[nodiscard]] Reply explain(const Request& request) const {
    check(request);
    return Reply::written(std::string(setup_instructions));
  }

  Reply use(Request& request) const {
    check(request);
    const User user{.name = request.body.at("name"),
                    .password_hash = hash_password(request.body.at("password").get<std::string>()),
                    .admin = true,
                    .created = request.now};
    Store store(request.home, Store::Access::writing);
    check(request, store);
    return open_session(store, add_user(store, user), request);
  }

 private:
  void check(const Request& request) const {
    Store store(request.home, Store::Access::reading);
    check(request, store);
  }

  void check(const Request& request, Store& store) const {
    if (digest_of(request.text("code")) == digest_ && request.now < expires_ &&
        !has_administrator(store)) {
      return;
    }
    throw Refusal(Status::forbidden, "setup_closed",
                  "this set-up link is wrong, used or over an hour old. Sign in, or run "
                  "`streammill user add NAME --admin` on the server's machine.");
  }

  std::string digest_;
  TimePoint expires_;
};

}  // namespace

void add_session_routes(Api& api, const std::string& setup_code,
                        std::shared_ptr<SignInLink> sign_in_link) {
  const auto throttle = std::make_shared<Throttle>();
  const SetupLink link(setup_code, api.clock->now());
  const Schema name_and_password =
      Schema::object({{"name", Schema::label()}, {"password", Schema::text()}}).named("SignIn");

  api.add({.id = "setup.explain",
           .path = "/setup",
           .summary = "Say how to use the set-up link",
           .need = Need::nothing,
           .query = {{"code", Schema::text()}},
           .response = Schema::text(),
           .media_type = "text/plain; charset=utf-8",
           .handle = [link](const Request& request) { return link.explain(request); }});
  api.add({.id = "setup.finish",
           .method = Method::post,
           .path = "/setup",
           .summary = "Make the first administrator, and sign in",
           .need = Need::nothing,
           .query = {{"code", Schema::text()}},
           .request = name_and_password,
           .response = identity_schema(),
           .handle = [link](Request& request) { return link.use(request); }});
  api.add({.id = "session.open",
           .method = Method::post,
           .path = "/api/session",
           .summary = "Sign in, for a session cookie",
           .need = Need::nothing,
           .request = name_and_password,
           .response = identity_schema(),
           .handle = [throttle](Request& request) { return sign_in(*throttle, request); }});
  api.add({.id = "session.open_link",
           .method = Method::post,
           .path = "/api/session/link",
           .summary = "Sign in with the code in a link that `streammill demo` printed",
           .need = Need::nothing,
           .request = Schema::object({{"code", Schema::text()}}),
           .response = identity_schema(),
           .handle = [once = std::move(sign_in_link)](Request& request) {
             return sign_in_by_link(*once, request);
           }});
  api.add({.id = std::string(welcome_route),
           .path = "/api/welcome",
           .summary = "Say who you are, if anybody, and whether the server has been set up",
           .need = Need::nothing,
           .response = Schema::object({{"identity", identity_schema().nullable()},
                                       {"set_up", Schema::boolean()},
                                       {"version", Schema::text()}})
                           .named("Welcome"),
           .handle = welcome});
  api.add({.id = "session.get",
           .path = "/api/session",
           .summary = "Say who you are, and what you may do",
           .need = Need::sign_in,
           .response = identity_schema(),
           .handle = [](const Request& request) { return Reply(identity(request.caller)); }});
  api.add({.id = "session.close",
           .method = Method::remove,
           .path = "/api/session",
           .summary = "End the session or token that this request comes with",
           .need = Need::sign_in,
           .handle = sign_out});
  api.add({.id = "session.change_password",
           .method = Method::put,
           .path = "/api/session/password",
           .summary = "Change your password, and end your other sessions",
           .need = Need::sign_in,
           .request = Schema::object({{"current", Schema::text()}, {"new", Schema::text()}}),
           .handle = [throttle](Request& request) { return change_password(*throttle, request); }});
}

}  // namespace streammill::server

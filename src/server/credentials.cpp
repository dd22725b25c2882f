#include "server/credentials.h"

#include "base/text.h"
#include "server/refusal.h"
#include "server/secrecy.h"

namespace streammill::server {
namespace {

constexpr std::int64_t most_of_a_kind = 100;

std::string_view name_of(Credential::Kind kind) {
  return kind == Credential::Kind::session ? "session" : "token";
}

std::vector<Credential> select(Store& store, std::string_view condition, Sqlite::Parameter value) {
  std::vector<Credential> found;
  for (const auto& row : store.run(fmt("select id, kind, user, name, created_ms, expires_ms "
                                       "from credentials where {} order by id",
                                       condition),
                                   {value})) {
    found.push_back(
        {.id = std::stoll(row[0]),
         .kind = row[1] == "session" ? Credential::Kind::session : Credential::Kind::token,
         .user = std::stoll(row[2]),
         .name = row[3],
         .created = TimePoint(Duration(std::stoll(row[4])))});
    if (!row[5].empty()) found.back().expires = TimePoint(Duration(std::stoll(row[5])));
  }
  return found;
}

}  // namespace

std::string issue(Store& store, Credential& credential) {
  const bool is_token = credential.kind == Credential::Kind::token;
  if (!is_token) {
    store.run(
        "delete from credentials where id in (select id from credentials "
        "where user = ? and kind = 'session' order by id desc limit -1 offset ?)",
        {credential.user, most_of_a_kind - 1});
  } else if (std::ssize(list_tokens(store, credential.user)) >= most_of_a_kind) {
    throw Refusal(Status::conflict, "too_many_tokens",
                  fmt("an account may have {} tokens. Revoke one first.", most_of_a_kind));
  }
  // The prefix lets a scanner know a token that has leaked.
  std::string secret = (is_token ? "smt_" : "") + new_secret();
  const auto rows = store.run(
      "insert into credentials (digest, kind, user, name, created_ms, expires_ms) "
      "values (?, ?, ?, ?, ?, nullif(?, 0)) returning id",
      {digest_of(secret), name_of(credential.kind), credential.user, credential.name,
       credential.created.time_since_epoch().count(),
       credential.expires.value_or(TimePoint()).time_since_epoch().count()});
  credential.id = std::stoll(rows[0][0]);
  return secret;
}

std::optional<Credential> find_credential(Store& store, std::int64_t id) {
  const std::vector<Credential> found = select(store, "id = ?", id);
  if (found.empty()) return std::nullopt;
  return found[0];
}

std::vector<Credential> list_tokens(Store& store, std::int64_t user) {
  return select(store, "kind = 'token' and user = ?", user);
}

std::optional<Bearer> find_bearer(Store& store, const std::string& digest) {
  const std::vector<Credential> found = select(store, "digest = ?", digest);
  if (found.empty()) return std::nullopt;
  const auto name = store.run("select name from users where id = ?", {found[0].user});
  return Bearer{caller_for(store, load_user(store, name.at(0)[0])), found[0]};
}

void revoke(Store& store, std::int64_t id) {
  store.run("delete from credentials where id = ?", {id});
}

void end_other_sessions(Store& store, std::int64_t user, std::int64_t kept) {
  store.run("delete from credentials where user = ? and kind = 'session' and id != ?",
            {user, kept});
}

void reset_password(Store& store, const std::string& user, const std::string& hash) {
  User account = load_user(store, user);
  account.password_hash = hash;
  update_user(store, account);
  store.run("delete from credentials where user = ?", {account.id});
}

}  // namespace streammill::server

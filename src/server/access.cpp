#include "server/access.h"

#include <utility>

#include "base/text.h"
#include "server/refusal.h"

namespace streammill::server {

std::string_view name_of(Need need) {
  switch (need) {
    case Need::admin:
      return "admin";
    case Need::manage_streams:
      return "manage_streams";
    case Need::use_streams:
      return "use_streams";
    case Need::sign_in:
      return "sign_in";
    case Need::nothing:
      break;
  }
  return "nothing";
}

Caller::Caller(std::int64_t id, std::string name, Grants grants)
    : id_(id), name_(std::move(name)), grants_(std::move(grants)) {}

bool Caller::has(Need need) const {
  return need == Need::nothing || grants_.admin || (need == Need::sign_in && id_ != 0) ||
         (need == Need::manage_streams && grants_.manage_streams) ||
         (need == Need::use_streams && grants_.use_streams);
}

bool Caller::sees_profile(std::string_view profile) const {
  return grants_.admin || grants_.profiles.contains(profile);
}

bool Caller::sees_namespace(std::string_view name) const {
  return grants_.admin || grants_.namespaces.contains(name);
}

bool Caller::may_take_profile(std::string_view profile) const {
  return grants_.remote_profiles.contains(profile);
}

bool Caller::may_change(std::int64_t owner) const {
  return grants_.admin || (id_ != 0 && owner == id_);
}

void Caller::require(Need need) const {
  if (has(need)) return;
  if (id_ == 0) {
    throw Refusal(Status::unauthorized, "signed_out",
                  "you are not signed in, or your session or token has ended. Sign in, or send an "
                  "API token as 'Authorization: Bearer TOKEN'.");
  }
  throw Refusal(Status::forbidden, "forbidden",
                need == Need::admin
                    ? "only an administrator may do this. Ask one."
                    : fmt("this needs the permission {}. Ask an administrator to give it to one "
                          "of your groups.",
                          name_of(need)),
                {{"need", name_of(need)}});
}

void Caller::require_profile(std::string_view profile) const {
  if (!sees_profile(profile)) throw not_found("profile", profile);
}

void Caller::require_namespace(std::string_view name) const {
  if (!sees_namespace(name)) throw not_found("namespace", name);
}

void Caller::require_taking_profile(std::string_view profile) const {
  if (may_take_profile(profile)) return;
  require_profile(profile);
  throw Refusal(Status::forbidden, "forbidden",
                fmt("you may not take the credentials of a profile {}. Check its name, or ask an "
                    "administrator to add it to the remote_profiles of one of your groups.",
                    in_quotes(profile)),
                {{"need", "remote_profiles"}});
}

void Caller::require_owner(std::int64_t owner, std::string_view what) const {
  if (may_change(owner)) return;
  throw Refusal(Status::forbidden, "forbidden",
                fmt("only its owner or an administrator may change {}. Ask one of them.", what));
}

}  // namespace streammill::server

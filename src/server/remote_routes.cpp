#include "server/remote_routes.h"

#include "base/text.h"
#include "config/handover.h"
#include "config/profiles.h"
#include "config/reference.h"
#include "engine/hand_over.h"
#include "server/audit.h"
#include "server/credentials.h"

namespace streammill::server {
namespace {

Reply list(const Request& request) {
  Store store(request.home, Store::Access::reading);
  Json profiles = Json::array();
  for (const auto& [name, profile] : list_profiles(store)) {
    if (!request.caller.may_take_profile(name)) continue;
    profiles.push_back({{"name", name},
                        {"type", name_of(profile.type)},
                        {"address", profile.address()},
                        {"assistant_samples", profile.assistant_samples()}});
  }
  return Reply(profiles);
}

/// Not left to the dispatcher, which still answers if it cannot write the entry.
void audit_now(const Request& request, const std::string& action) {
  Store store(request.home, Store::Access::writing);
  const std::optional<Credential> used = find_credential(store, request.credential);
  // It may have been revoked since the request arrived.
  if (!used) Caller().require(Need::sign_in);
  record(store, {.time = request.now,
                 .actor = request.caller.name(),
                 .address = request.address,
                 .action = action,
                 .target = request.text("name"),
                 .detail = used->kind == Credential::Kind::token
                               ? fmt("token {}: {}", used->id, used->name)
                               : "session"});
  store.commit();
}

Profile saved_profile(const Request& request, const std::string& name) {
  Store store(request.home, Store::Access::reading);
  return load_profile(store, name);
}

Reply take(Request& request) {
  const std::string name = request.text("name");
  check_name(name, "profile");
  if (!request.caller.may_take_profile(name)) audit_now(request, "remote.refused");
  request.caller.require_taking_profile(name);
  const Profile given = hand_over(name, saved_profile(request, name), request.home);
  audit_now(request, std::exchange(request.audit.action, ""));
  return Reply({{"type", name_of(given.type)},
                {"fields", given.fields},
                {"values", given.handover->values},
                {"certificates", given.handover->certificates}});
}

}  // namespace

void add_remote_routes(Api& api) {
  const Schema text = Schema::text();
  const Schema by_field = Schema::map(text);
  const Schema summary = Schema::object({{"name", text},
                                         {"type", text},
                                         {"address", text},
                                         {"assistant_samples", Schema::boolean()}});
  api.add({.id = "remote.list",
           .path = "/api/remote-profiles",
           .summary = "The profiles whose credentials the caller may take",
           .need = Need::sign_in,
           .response = Schema::list(summary),
           .handle = list});
  api.add({.id = "remote.take",
           .method = Method::post,
           .path = "/api/remote-profiles/{name}",
           .summary = "A profile with its credentials, for a group's remote_profiles alone. Needs "
                      "TLS, except on loopback",
           .need = Need::sign_in,
           .response =
               Schema::object({{"type", text},
                               {"fields", by_field},
                               {"values", by_field.about("What its references stand for")},
                               {"certificates", by_field.about("What its files hold, as PEM")}}),
           .gives_secrets = true,
           .handle = take});
}

}  // namespace streammill::server

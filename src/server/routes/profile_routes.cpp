#include "base/text.h"
#include "config/broker_types.h"
#include "config/profile_text.h"
#include "engine/profile_check.h"
#include "engine/settings.h"
#include "server/routes/context.h"

namespace streammill::server {
namespace {

Profile saved_profile(Context& context, const std::string& name) {
  context.streams.setup()->require_profile(name);
  return settings::load_profile(name);
}

ParsedProfile config_in(const Json& body) {
  const Json& config = body.at("config");
  return parse_profile(config.is_string() ? config.get<std::string>() : config.dump());
}

Reply list(Context&, Request& request) {
  Json profiles = Json::array();
  for (const auto& [name, profile] : settings::list_profiles()) {
    if (!request.caller.sees_profile(name)) continue;
    profiles.push_back({{"name", name}, {"type", name_of(profile.type)}});
    if (request.caller.has(Need::admin)) profiles.back()["address"] = profile.address();
  }
  return Reply(profiles);
}

Reply list_templates(Context&, Request&) {
  Json templates = Json::array();
  for (const BrokerType type : broker_types()) {
    templates.push_back({{"type", name_of(type)},
                         {"yaml", profile_template(type, ProfileFormat::yaml)},
                         {"config", Json::parse(profile_template(type, ProfileFormat::json))}});
  }
  return Reply(templates);
}

Json describe(Context& context, const Request& request) {
  const std::string name = request.text("profile");
  const Profile profile = saved_profile(context, name);
  Store store(request.home, Store::Access::reading);
  return {{"name", name},
          {"type", name_of(profile.type)},
          {"address", profile.address()},
          {"config", to_document(profile)},
          {"yaml", profile_text(profile, ProfileFormat::yaml)},
          {"missing_secrets", missing_secrets(store, profile)}};
}

Reply get(Context& context, Request& request) { return Reply(describe(context, request)); }

Reply save(Context& context, Request& request) {
  const std::string name = request.text("profile");
  const bool replace = request.body.value("replace", false);
  if (!replace && context.streams.setup()->profiles.contains(name)) {
    throw Refusal(Status::conflict, "exists",
                  fmt("there is already a profile {}. Choose another name, or set replace.",
                      in_quotes(name)));
  }
  const settings::Saved saved = settings::add_profile(name, config_in(request.body), replace);
  Json answer = describe(context, request);
  answer["warnings"] = saved.warnings;
  answer["moved"] = saved.moved;
  return Reply(answer);
}

Reply remove(Context& context, Request& request) {
  const std::string name = request.text("profile");
  context.streams.setup()->require_profile(name);
  context.streams.change([&](Store& store) { remove_profile(store, name); });
  return {};
}

Reply test(Context& context, Request& request) {
  const Json& body = request.body;
  if (body.contains("profile") == body.contains("config")) {
    throw Error(ErrorCode::invalid_argument,
                "give either profile, for one that is saved, or config, for one that is not.");
  }
  const ParsedProfile parsed =
      body.contains("config")
          ? config_in(body)
          : ParsedProfile{.profile = saved_profile(context, body.at("profile"))};
  std::optional<std::string> topic;
  if (body.contains("topic")) topic = body.at("topic").get<std::string>();
  const ProfileCheck check = check_profile(parsed.profile, topic, request.call);
  Json steps = Json::array();
  for (const CheckedStep& step : check.steps) {
    steps.push_back({{"name", step.name}, {"status", step.status}, {"detail", step.detail}});
  }
  request.audit.target = body.value("profile", "");
  request.audit.detail = parsed.profile.address();
  return Reply({{"ok", !check.failure},
                {"failure", check.failure ? Json(check.failure->what()) : Json()},
                {"steps", steps},
                {"warnings", parsed.notes}});
}

Reply list_secret_names(Context&, Request&) {
  Json secrets = Json::array();
  for (const settings::SecretUse& use : settings::list_secrets()) {
    secrets.push_back({{"name", use.secret.name},
                       {"updated", format_time(use.secret.updated)},
                       {"used_by", use.profiles}});
  }
  return Reply(secrets);
}

Reply write_secret(Context&, Request& request) {
  settings::set_secret(request.text("name"), request.body.at("value").get<std::string>());
  return {};
}

Reply forget_secret(Context&, Request& request) {
  const std::string name = request.text("name");
  check_name(name, "secret");
  if (std::ranges::none_of(settings::list_secrets(),
                           [&](const auto& use) { return use.secret.name == name; })) {
    throw not_found("secret", name);
  }
  const std::string warning = settings::remove_secret(name);
  return Reply({{"warnings", warning.empty() ? Json::array() : Json{warning}}});
}

void add_secret_routes(Routes& routes) {
  const Schema texts = Schema::list(Schema::text());
  const Schema secret =
      Schema::object({{"name", Schema::text()}, {"updated", Schema::time()}, {"used_by", texts}});
  routes.add({.id = "secrets.list",
              .path = "/api/secrets",
              .summary = "The secrets' names, without their values",
              .response = Schema::list(secret.named("Secret"))},
             list_secret_names);
  routes.add({.id = "secrets.set",
              .method = Method::put,
              .path = "/api/secrets/{name}",
              .summary = "Add or replace a secret, which a profile names as sm:NAME",
              .request = Schema::object({{"value", Schema::text()}})},
             write_secret);
  routes.add({.id = "secrets.remove",
              .method = Method::remove,
              .path = "/api/secrets/{name}",
              .summary = "Remove a secret, with a warning if a profile names it",
              .response = Schema::object({{"warnings", texts}})},
             forget_secret);
}

}  // namespace

void add_profile_routes(Routes& routes) {
  const Schema text = Schema::text();
  const Schema texts = Schema::list(text);
  const Schema type = Schema::choice(broker_type_names());
  const Schema fields = Schema::map(Schema::anything());
  const Schema config = Schema::anything().about(
      "The profile's fields, as an object or as JSON, YAML or client properties in a string.");
  const Schema summary =
      Schema::object({{"name", text},
                      {"type", type},
                      {"address", text.about("For administrators only.").optional()}});
  const Schema whole =
      summary.with({{"config", fields}, {"yaml", text}, {"missing_secrets", texts}});
  routes.add({.id = "profiles.list",
              .path = "/api/profiles",
              .summary = "The profiles that the caller may query",
              .need = Need::sign_in,
              .response = Schema::list(summary.named("ProfileSummary"))},
             list);
  const Schema starter = Schema::object({{"type", type}, {"yaml", text}, {"config", fields}});
  routes.add({.id = "profiles.templates",
              .path = "/api/profile-templates",
              .summary = "A profile to start from, for each type of broker",
              .response = Schema::list(starter)},
             list_templates);
  routes.add({.id = "profiles.get",
              .path = "/api/profiles/{profile}",
              .summary = "A profile, with references in place of its secrets",
              .response = whole.named("Profile")},
             get);
  routes.add(
      {.id = "profiles.save",
       .method = Method::put,
       .path = "/api/profiles/{profile}",
       .summary = "Save a profile, moving its passwords to the secret store",
       .request = Schema::object({{"config", config}, {"replace", Schema::boolean().optional()}}),
       .response = whole.with({{"warnings", texts}, {"moved", texts}})},
      save);
  routes.add({.id = "profiles.remove",
              .method = Method::remove,
              .path = "/api/profiles/{profile}",
              .summary = "Remove a profile, with its grants, enabled topics and streams"},
             remove);
  const Schema step = Schema::object(
      {{"name", text},
       {"status", Schema::choice({"ok", "failed", "not used", "not tried", "warning"})},
       {"detail", text}});
  routes.add({.id = "profiles.test",
              .method = Method::post,
              .path = "/api/profile-tests",
              .summary = "Test a connection step by step, and create its bootstrap topics",
              .request = Schema::object({{"profile", text.optional()},
                                         {"config", config.optional()},
                                         {"topic", text.about("Also read this.").optional()}}),
              .response = Schema::object({{"ok", Schema::boolean()},
                                          {"failure", text.nullable()},
                                          {"steps", Schema::list(step)},
                                          {"warnings", texts}})
                              .named("ConnectionTest"),
              .slow = true},
             test);
  add_secret_routes(routes);
}

}  // namespace streammill::server

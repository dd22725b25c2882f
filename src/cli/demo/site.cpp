#include "cli/demo/site.h"

#include "base/text.h"
#include "cli/demo/dashboards.h"
#include "cli/logging.h"
#include "cli/supervision.h"
#include "config/home.h"

namespace streammill::cli {
namespace {

using server::Json;

constexpr const char* account = "demo";

/// Gives a token of theirs.
std::string add_administrator() {
  const TimePoint now = wall_clock_now();
  Store store(home_folder(), Store::Access::writing);
  const server::User user =
      server::add_user(store, {.name = account, .admin = true, .created = now});
  server::Credential token{.user = user.id, .name = "setting up the demo", .created = now};
  std::string secret = server::issue(store, token);
  store.commit();
  return secret;
}

jobs::Host quiet_host() {
  jobs::Host host = local_host();
  host.say = [](LogLevel level, const std::string& sentence) {
    if (level != LogLevel::info) tell(level, sentence);
  };
  return host;
}

}  // namespace

DemoSite::DemoSite(const std::string& broker_url, std::int64_t port, const std::stop_token& stop)
    : token_(add_administrator()), server_(quiet_host(), server::Exposure({.port = port}), stop) {
  const std::string address = broker_url.substr(broker_url.rfind('/') + 1);
  ask("PUT", "profiles/shop", {{"config", {{"bootstrap_servers", address}}}});
  ask("PUT", "profiles/shop/topics/orders");
  // A start waits until the topic is being consumed, and a pin keeps it so.
  ask("POST", "profiles/shop/start", {{"sql", "select count(*) from orders"}});
  ask("PUT", "profiles/shop/topics/orders/pin");
}

void DemoSite::add_dashboards() {
  live_dashboard_ = add_dashboard(live_demo_dashboard());
  add_dashboard(landed_demo_dashboard());
  ask("DELETE", "session");  // The token has done its work.
}

std::optional<std::string> DemoSite::fresh_link() {
  const TimePoint now = wall_clock_now();
  if (server_.sign_in_link().is_open(now)) return std::nullopt;
  return fmt("{}/signin?code={}&next=/dashboards/{}?live=1", server_.url(),
             server_.sign_in_link().issue(account, now), live_dashboard_);
}

Json DemoSite::ask(const std::string& method, const std::string& path, const Json& body) {
  const server::HttpResponse response =
      server_.answer({.method = method,
                      .target = "/api/" + path,
                      .headers = {{"host", "localhost"},
                                  {"authorization", "Bearer " + token_},
                                  {"content-type", "application/json"}},
                      .body = body.dump(),
                      .peer = "127.0.0.1"});
  if (response.status == server::Status::no_content) return nullptr;
  Json answer = Json::parse(response.body);
  if (response.status == server::Status::ok) return answer;
  throw Error(ErrorCode::internal, fmt("the demo could not be set up: {}",
                                       answer.at("error").at("message").get<std::string>()));
}

std::int64_t DemoSite::add_dashboard(const Json& plan) {
  const auto saved = [&](const std::string& shelf, Json item, const char* parts) {
    item.erase(parts);
    item["kind"] = plan.at("kind");
    return ask("POST", shelf, item);
  };
  const std::int64_t id = saved("dashboards", plan, "queries").at("id");
  for (Json planned : plan.at("queries")) {
    if (plan.at("kind") == "streaming") planned["profile"] = "shop";
    const std::int64_t query = saved("queries", planned, "panels").at("id");
    for (const Json& panel : planned.at("panels")) {
      // Every query is saved with a table.
      const Json views = panel.at("type") == "table"
                             ? ask("GET", fmt("queries/{}", query))
                             : ask("POST", fmt("queries/{}/visualizations", query),
                                   {{"type", panel.at("type")},
                                    {"name", panel.at("title")},
                                    {"options", panel.at("options")}});
      Json placed = panel.at("place");
      placed.update({{"query", query},
                     {"visualization", views.at("visualizations").back().at("id")},
                     {"title", panel.at("title")}});
      ask("POST", fmt("dashboards/{}/panels", id), placed);
    }
  }
  return id;
}

}  // namespace streammill::cli

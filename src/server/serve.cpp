#include "server/serve.h"

#include "base/package.h"
#include "base/text.h"
#include "engine/remote_profiles.h"
#include "jobs/server.h"
#include "server/core_routes.h"
#include "server/openapi.h"
#include "server/routes/routes.h"
#include "server/secrecy.h"

namespace streammill::server {
namespace {

bool is_set_up(const std::filesystem::path& home) {
  Store store(home, Store::Access::writing);
  const bool found = has_administrator(store);
  store.commit();
  return found;
}

void add_all_routes(Api& api, const std::string& setup_code, std::shared_ptr<SignInLink> link) {
  add_session_routes(api, setup_code, std::move(link));
  add_account_routes(api);
  add_product_routes(api);
  add_system_routes(api);
}

}  // namespace

Server::Server(jobs::Host host, Exposure exposure, std::stop_token stop)
    : host_(std::move(host)),
      exposure_(std::move(exposure)),
      stop_(std::move(stop)),
      claim_(jobs::claim_home(host_.home)),
      was_set_up_(is_set_up(host_.home)),
      setup_code_(new_secret()),
      api_{.home = host_.home, .clock = host_.clock} {
  // Its grants and pipelines name its own profiles, whatever the shell that started it uses.
  stop_using_remote_profiles();
  add_all_routes(api_, setup_code_, sign_in_link_);
  dispatcher_ = std::make_unique<Dispatcher>(
      api_, exposure_,
      Dispatcher::Options{.stop = stop_, .say = host_.say, .pages = package_folder() / "web"});
  listener_.emplace(exposure_, [this](const HttpRequest& request) { return answer(request); });
}

std::string Server::greeting() const {
  const std::string local = exposure_.local_url(listener_->port());
  const std::string first =
      fmt("Listening on {}{}\n", local, url() == local ? "" : " for " + url());
  if (was_set_up_) return first + "Open it in a browser to sign in.\n";
  return first +
         fmt("\nThere is no administrator yet. To make one, open this link in a browser. It works "
             "once, for an hour:\n\n  {}/setup?code={}\n\n"
             "Or run `streammill user add NAME --admin` on this machine.\n",
             url(), setup_code_);
}

void Server::supervise() const { jobs::supervise(host_, claim_, stop_); }

Json describe_api() {
  // Reading a store that is not there creates nothing.
  Api api{.home = std::filesystem::path("/") / new_secret(), .clock = Clock::system()};
  add_all_routes(api, new_secret(), std::make_shared<SignInLink>());
  return openapi_document(api.routes);
}

}  // namespace streammill::server

#include "server/serve.h"

#include "base/text.h"
#include "jobs/server.h"
#include "server/core_routes.h"
#include "server/dispatcher.h"
#include "server/listener.h"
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

}  // namespace

void serve(const jobs::Host& host, const Exposure& exposure, const std::stop_token& stop,
           const std::function<void(const std::string&)>& announce) {
  const Descriptor claim = jobs::claim_home(host.home);
  const bool set_up = is_set_up(host.home);
  const std::string setup_code = new_secret();

  Api api{.home = host.home, .clock = host.clock};
  add_session_routes(api, setup_code);
  add_account_routes(api);
  add_product_routes(api);
  add_system_routes(api);
  Dispatcher dispatcher(api, exposure, {.stop = stop, .say = host.say});
  const Listener listener(exposure,
                          [&](const HttpRequest& request) { return dispatcher.answer(request); });

  const std::string local = exposure.local_url(listener.port());
  const std::string url = exposure.public_url(listener.port());
  std::string greeting = fmt("Listening on {}{}\n", local, url == local ? "" : " for " + url);
  if (!set_up) {
    const std::string link = fmt("{}/setup?code={}", url, setup_code);
    greeting +=
        fmt("\nThere is no administrator yet. This set-up link works once, for an hour:\n\n"
            "  {}\n\n{}",
            link, setup_instructions(link));
  }
  announce(greeting);
  jobs::supervise(host, claim, stop);
}

}  // namespace streammill::server

#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/interrupt.h"
#include "cli/logging.h"
#include "cli/supervision.h"
#include "jobs/supervisor.h"
#include "server/serve.h"

namespace streammill::cli {
namespace {

int run_serve(const Invocation& invocation) {
  if (invocation.has("--openapi")) {
    print(server::describe_api().dump(2) + "\n");
    return exit_code::success;
  }
  start_log(log_format_in(invocation));
  server::Exposure::Options options;
  options.host = invocation.value("--host").value_or(options.host);
  options.port = invocation.integer("--port").value_or(options.port);
  options.certificate = invocation.value("--tls-cert").value_or("");
  options.key = invocation.value("--tls-key").value_or("");
  options.url = invocation.value("--url").value_or("");
  options.proxies = invocation.items("--proxy");
  const server::Exposure exposure(options);

  extend_interrupt_grace(2 * jobs::Supervisor::grace);
  jobs::Host host = local_host();
  host.say = tell;
  const server::Server server(host, exposure, invocation.stop());
  print(server.greeting());
  server.supervise();
  return exit_code::success;
}

}  // namespace

Command serve_command() {
  return {
      .name = "serve",
      .summary = "Serve the web app and its API, keep pipelines running, and run jobs",
      .details =
          "Runs in the foreground, one for each home folder. It prints its address, and a set-up "
          "link until there is an administrator. Ctrl-C or SIGTERM lets pipelines commit, and "
          "stops everything; a second one does not wait.",
      .examples = {"streammill serve",
                   "streammill serve --host 0.0.0.0 --tls-cert cert.pem --tls-key key.pem --url "
                   "https://mill.example.com:8470",
                   "streammill serve --proxy 127.0.0.1 --url https://mill.example.com"},
      .options =
          {{.name = "--port",
            .value = "N",
            .help = fmt("0 takes any that is free (default: {})", server::Exposure::default_port)},
           {.name = "--host",
            .value = "IP",
            .help = "Where to listen (default: 127.0.0.1). Beyond loopback, needs TLS or --proxy"},
           {.name = "--tls-cert",
            .value = "FILE",
            .help = "The certificate and its issuers, as PEM"},
           {.name = "--tls-key", .value = "FILE", .help = "Its key, as PEM"},
           {.name = "--proxy",
            .value = "IP",
            .help = "The address or network of the proxy that ends TLS",
            .repeatable = true},
           {.name = "--url", .value = "URL", .help = "The https:// address that people use"},
           {.name = "--openapi", .help = "Print the API's OpenAPI document, and serve nothing"},
           log_format_option()},
      .run = run_serve};
}

}  // namespace streammill::cli

#include <arrow/table.h>
#include <unistd.h>

#include <thread>

#include "base/backoff.h"
#include "base/text.h"
#include "broker/kafka/embedded_broker.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/demo/orders.h"
#include "cli/demo/scratch_home.h"
#include "cli/demo/site.h"
#include "cli/input/input.h"
#include "cli/interrupt.h"
#include "cli/output/output.h"
#include "engine/lake_access.h"
#include "engine/local_watch.h"
#include "lake/read.h"
#include "land/spec.h"

namespace streammill::cli {
namespace {

constexpr std::size_t past_orders = 10'000;
/// These show the server the topic's columns. The rest come after it, to fill the dashboard.
constexpr std::size_t first_orders = 200;
constexpr Duration between_sends{250};
constexpr int rows_shown = 5;
/// For the last commit, and for removing the home folder.
constexpr std::chrono::seconds grace{30};

void send(Client& client, std::span<const std::string> orders, Call& call) {
  if (orders.empty()) return;
  const std::string text = join(orders, "");
  const Input input =
      read_json({.text = text, .budget = Bytes::unlimited().budget()}, {.keep_metadata = true});
  client.write(*input.table, {.topic = "orders", .encode = input.encode}, call);
}

void show(const arrow::Table& table) {
  const auto writer = make_text_table_writer(*table.schema(), terminal_width(STDOUT_FILENO), print);
  arrow::TableBatchReader batches(table);
  writer->write_all(batches);
}

land::PipelineSpec landing(bool until_end) {
  return {
      .topic = "orders", .until_end = until_end, .tables = {lake::TableName::parse("shop.orders")}};
}

void show_read(Client& client, const std::string& url, Call& call) {
  print(fmt("\n1. Read: what is in the topic?\n\n$ streammill read {} orders --limit {}\n", url,
            rows_shown));
  show(*client.read({.selection = {.topic = "orders", .limit = rows_shown}}, call).table);
}

void show_land(Client& client, const std::string& url, Call& call) {
  print(
      fmt("\n2. Land: keep all of it, in an Iceberg table.\n\n"
          "$ streammill land {} orders shop.orders --until end\n",
          url));
  print(fmt("Landed orders in shop.orders: {}.\n",
            client.land(landing(true), {.warn = warn}, call).text()));
  const std::string sql = "select region, count(*) as n from shop.orders group by 1 order by 1";
  print(fmt("\n$ streammill table sql \"{}\"\n", sql));
  show(*lake::query_tables(open_lake(), sql, std::nullopt, call));
}

void show_watch(Client& client, const std::string& url, DemoOrders& orders, Call& call) {
  const std::string sql = "select status, count(*) as n from orders group by 1 order by 1";
  print(fmt("$ streammill watch {} \"{}\"\n", url, sql));
  LocalWatch watch(client, {.sql = sql}, call);
  std::shared_ptr<const watch::Answer> answer;
  while (!answer || answer->rows->num_rows() == 0) {
    send(client, orders.until(wall_clock_now()), call);
    answer = watch.next(call);
  }
  show(*answer->rows);
}

std::string things_to_try(const std::string& url) {
  return fmt(R"(  streammill describe {0} orders
  streammill read {0} orders -n all --file orders.parquet
  streammill write {0} processed-orders orders.parquet

or in Python:

  import streammill as sm
  df = sm.stream("{0}").read("orders", limit=5000)
  df.groupby("region")["amount"].sum()
)",
             url);
}

/// Repeats `step` on a thread of its own, until that ends or `step` fails.
std::jthread keep_doing(std::string what, std::function<void(const std::stop_token&)> step) {
  return std::jthread(
      [what = std::move(what), step = std::move(step)](const std::stop_token& stop) {
        try {
          for (Call call({.stop = stop});; pause(between_sends, call)) step(stop);
        } catch (const ClosedPipe&) {
          return;
        } catch (const std::exception& error) {
          if (!stop.stop_requested()) warn(fmt("the demo has stopped {}: {}", what, error.what()));
        }
      });
}

void keep_running(Client& client, const std::string& url, DemoOrders& orders, DemoSite& site) {
  print(
      fmt("New orders keep arriving, and landing. In another terminal, try:\n\n{}\n"
          "The live dashboard is here. This link signs you in, and works once:\n\n  {}\n\n"
          "Ctrl-C stops the demo, and removes all that it made.\n",
          things_to_try(url), site.fresh_link().value_or("")));
  const std::jthread sender = keep_doing("sending orders", [&](const std::stop_token& stop) {
    Call call({.stop = stop});
    send(client, orders.until(wall_clock_now()), call);
  });
  const std::jthread lander = keep_doing("landing", [&](const std::stop_token& stop) {
    Call call({.stop = stop});
    client.land(landing(false), {.warn = warn}, call);
  });
  const std::jthread doorkeeper = keep_doing("giving links", [&](const std::stop_token&) {
    if (const auto link = site.fresh_link()) print(fmt("\nTo sign in again:\n\n  {}\n", *link));
  });
  site.supervise();
}

int run(const Invocation& invocation) {
  const bool stays =
      invocation.has("--keep-running") || invocation.has("--port") || is_terminal(STDOUT_FILENO);
  extend_interrupt_grace(grace);
  const ScratchHome home;
  Call call = invocation.call();
  EmbeddedBroker broker;
  broker.add_topic("orders", 6);
  broker.add_topic("processed-orders", 1);
  const std::string url = broker.url();
  Client client(url);

  DemoOrders orders;
  const std::vector<std::string> history = orders.before(wall_clock_now(), past_orders);
  send(client, std::span(history).first(first_orders), call);
  std::optional<DemoSite> site;
  if (stays) site.emplace(url, invocation.integer("--port").value_or(0), invocation.stop());
  send(client, std::span(history).subspan(first_orders), call);
  print(fmt("Started an embedded broker, and sent it {} made-up orders.\n",
            with_commas(past_orders)));

  show_read(client, url, call);
  show_land(client, url, call);
  print("\n3. Watch: what is happening now?\n\n");
  if (site) {
    site->add_dashboards();
    keep_running(client, url, orders, *site);
    return interrupted_exit_code();
  }
  show_watch(client, url, orders, call);
  print(
      "\nThe demo ends here, as its output is no terminal. 'streammill demo --keep-running' "
      "stays,\n"
      "and gives a link to a live dashboard.\n");
  return exit_code::success;
}

}  // namespace

Command demo_command() {
  return {
      .name = "demo",
      .summary = "Read, land and watch made-up orders, on an embedded broker",
      .details =
          "Needs no Kafka, and listens on 127.0.0.1 only. On a terminal it serves a live "
          "dashboard until Ctrl-C. It works in a temporary home folder, which it removes.",
      .examples = {"streammill demo", "streammill demo --keep-running > demo.log"},
      .options = {{.name = "--keep-running",
                   .help = "Serve the dashboard even if the output is no terminal"},
                  {.name = "--port",
                   .value = "N",
                   .help = "Serve it on this port (default: any that is free)"}},
      .run = run,
  };
}

}  // namespace streammill::cli

#include <arrow/table.h>
#include <unistd.h>

#include <thread>

#include "base/text.h"
#include "broker/kafka/embedded_broker.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/demo_orders.h"
#include "cli/input/input.h"
#include "cli/output/output.h"
#include "engine/client.h"

namespace streammill::cli {
namespace {

constexpr int past_orders = 10'000;
constexpr Duration between_orders{200};
constexpr int rows_shown = 10;

void send(Client& client, const std::string& orders, Call& call) {
  const Input input =
      read_json({.text = orders, .budget = Bytes::unlimited().budget()}, {.keep_metadata = true});
  client.write(*input.table, {.topic = "orders", .encode = input.encode}, call);
}

void show_newest(Client& client, const std::string& url, Call& call) {
  print(fmt("$ streammill read {} orders --limit {}\n\n", url, rows_shown));
  const auto table =
      client.read({.selection = {.topic = "orders", .limit = rows_shown}}, call).table;
  const auto writer =
      make_text_table_writer(*table->schema(), terminal_width(STDOUT_FILENO), print);
  arrow::TableBatchReader batches(*table);
  writer->write_all(batches);
}

std::string things_to_try(const std::string& url) {
  return fmt(R"(  streammill describe {0} orders
  streammill read {0} orders --columns order_id,amount -n 5
  streammill read {0} orders -n all --file orders.parquet
  streammill write {0} processed-orders orders.parquet

or in Python:

  import streammill as sm
  client = sm.stream("{0}")
  df = client.read("orders", limit=5000)
  df.groupby("region")["amount"].sum()
  client.write(df[df["amount"] > 400], "processed-orders", key="order_id")
)",
             url);
}

int run(const Invocation& invocation) {
  Call call = invocation.call();
  EmbeddedBroker broker;
  broker.add_topic("orders", 6);
  broker.add_topic("processed-orders", 1);
  Client client(broker.url());

  DemoOrders orders;
  std::string history;
  const TimePoint now = wall_clock_now();
  for (int age = past_orders; age > 0; --age) history += orders.next(now - age * between_orders);
  send(client, history, call);
  print(fmt("Started an embedded broker, and sent it {} made-up orders. The newest:\n\n",
            with_commas(past_orders)));
  show_newest(client, broker.url(), call);

  if (!invocation.has("--keep-running")) {
    print(
        "\nThis broker stops now. 'streammill demo --keep-running' starts one that stays,\n"
        "and gives its URL. With that or your own cluster's, try:\n\n" +
        things_to_try("kafka://HOST:PORT"));
    return exit_code::success;
  }
  print("\nTry these in another terminal:\n\n" + things_to_try(broker.url()) +
        "\nNew orders keep arriving. Ctrl-C stops the broker.\n");
  while (true) {
    std::this_thread::sleep_for(between_orders);
    send(client, orders.next(wall_clock_now()), call);
  }
}

}  // namespace

Command demo_command() {
  return {
      .name = "demo",
      .summary = "Try streammill on an embedded broker with made-up orders",
      .details = "Needs no Kafka and saves nothing. The broker listens on 127.0.0.1 only.",
      .examples = {"streammill demo", "streammill demo --keep-running"},
      .options = {{.name = "--keep-running", .help = "Stay up with live orders, until Ctrl-C"}},
      .run = run,
  };
}

}  // namespace streammill::cli

// The floor under any librdkafka client: fetches a topic and touches nothing.
// Usage: bare_consumer TOPIC PARTITIONS MESSAGES [SETTING=VALUE...]
// Prints its seconds and its peak memory in bytes.

#include <librdkafka/rdkafka.h>
#include <sys/resource.h>

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <string>
#include <vector>

namespace {

void require(bool holds, const std::string& what) {
  if (holds) return;
  std::cerr << "bare_consumer: " << what << '\n';
  std::quick_exit(1);
}

void count(rd_kafka_message_t* message, void* counter) {
  if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) require(false, rd_kafka_err2str(message->err));
  ++*static_cast<std::int64_t*>(counter);
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  require(arguments.size() >= 3, "give a topic, its partition count and its message count");
  const auto started = std::chrono::steady_clock::now();

  rd_kafka_conf_t* conf = rd_kafka_conf_new();
  for (std::size_t i = 3; i < arguments.size(); ++i) {
    const std::size_t equals = arguments[i].find('=');
    require(
        rd_kafka_conf_set(conf, arguments[i].substr(0, equals).c_str(),
                          arguments[i].substr(equals + 1).c_str(), nullptr, 0) == RD_KAFKA_CONF_OK,
        "cannot set " + arguments[i]);
  }
  rd_kafka_t* client = rd_kafka_new(RD_KAFKA_CONSUMER, conf, nullptr, 0);
  require(client != nullptr, "cannot make a client");
  rd_kafka_topic_t* topic = rd_kafka_topic_new(client, arguments[0].c_str(), nullptr);
  const rd_kafka_metadata_t* metadata = nullptr;
  require(rd_kafka_metadata(client, 0, topic, &metadata, 30'000) == RD_KAFKA_RESP_ERR_NO_ERROR,
          "cannot reach the broker");
  rd_kafka_queue_t* queue = rd_kafka_queue_new(client);
  for (int partition = 0; partition < std::stoi(arguments[1]); ++partition) {
    require(rd_kafka_consume_start_queue(topic, partition, 0, queue) == 0, "cannot start");
  }
  const std::int64_t wanted = std::stoll(arguments[2]);
  for (std::int64_t seen = 0; seen < wanted;) {
    require(rd_kafka_consume_callback_queue(queue, 30'000, count, &seen) > 0, "no more messages");
  }

  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - started;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::cout << took.count() << ' ' << usage.ru_maxrss * 1024 << '\n' << std::flush;
  std::quick_exit(0);  // Closing the client is no part of the measure.
}

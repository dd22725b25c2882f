#pragma once

#include <librdkafka/rdkafka.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "broker/kafka/diagnosis.h"
#include "broker/kafka/kafka_broker.h"

namespace streammill::kafka {

/// What librdkafka has reported about its connections.
struct Trouble {
  rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
  /// Without secrets.
  std::string detail;
  Diagnosis diagnosis;
  bool all_brokers_down = false;
  /// An advertised broker's failure from before the last answer, which another server may have
  /// given. librdkafka does not repeat itself for thirty seconds, so it explains a silence.
  std::shared_ptr<const Trouble> unrepeated;
};

/// Answers one librdkafka client's callbacks, and must outlive it. Apart from those, it is used by
/// the thread that polls the client.
class Callbacks {
 public:
  explicit Callbacks(KafkaAccess access) : access_(std::move(access)) {}

  [[nodiscard]] const KafkaAccess& access() const { return access_; }

  void install(rd_kafka_conf_t* conf);

  void note(rd_kafka_resp_err_t code, std::string reason);
  const Trouble& trouble();
  /// A broker has answered.
  void forget_trouble();

  /// Stops a client that is still winding down from trying a refused password again.
  void stop_connecting() { stopped_ = true; }

 private:
  static void on_error(rd_kafka_t* client, int code, const char* reason, void* opaque);
  static void on_log(const rd_kafka_t* client, int level, const char* facility, const char* text);
  static void on_token_wanted(rd_kafka_t* client, const char* config, void* opaque);
  static int on_connect(int socket, const sockaddr* address, int size, const char* id,
                        void* opaque);
  bool accept_certificate(int x509_error);

  KafkaAccess access_;
  Trouble trouble_;
  bool ever_answered_ = false;
  std::chrono::steady_clock::time_point repeats_at_;

  // Written by librdkafka's threads.
  std::atomic<bool> stopped_ = false;
  std::atomic<int> certificate_error_ = 0;
  std::mutex hang_up_mutex_;
  std::string hang_up_;
};

}  // namespace streammill::kafka

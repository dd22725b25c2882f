#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>
#include <vector>

#include "broker/kafka/handles.h"

namespace streammill::kafka {

/// Where a reader's fetched messages wait. librdkafka stops fetching all the partitions of a full
/// queue, and begins again with the first. With one queue, a busy reader would get nothing from the
/// last partitions until the first had ended.
class FetchQueues {
 public:
  /// It must not throw, as librdkafka's C frames are below it.
  using Receiver = std::function<void(const rd_kafka_message_t&)>;

  /// Each may hold a fetch, so past this many, partitions share.
  static constexpr std::size_t most = 16;

  FetchQueues(rd_kafka_t* handle, std::size_t partitions, Receiver receive);
  FetchQueues(const FetchQueues&) = delete;
  FetchQueues& operator=(const FetchQueues&) = delete;
  FetchQueues(FetchQueues&&) = delete;
  FetchQueues& operator=(FetchQueues&&) = delete;
  ~FetchQueues();

  /// For the reader's partition in this place.
  [[nodiscard]] rd_kafka_queue_t* of(std::size_t place) const {
    return queues_[place % queues_.size()].get();
  }

  /// Empties queues in turn, until about a fetch has been received. If all are empty, it waits a
  /// slice for one to fill.
  void serve();

 private:
  bool serve_ready();
  static void on_message(rd_kafka_message_t* message, void* opaque);
  static void on_filled(rd_kafka_t* handle, void* opaque);

  Receiver receive_;
  std::mutex mutex_;
  std::condition_variable filled_;
  bool has_filled_ = false;
  std::vector<QueueHandle> queues_;
  std::size_t turn_ = 0;
  std::size_t served_bytes_ = 0;
};

}  // namespace streammill::kafka

#include "broker/kafka/fetch_queues.h"

#include <algorithm>
#include <utility>

#include "base/bytes.h"
#include "base/call.h"

namespace streammill::kafka {

FetchQueues::FetchQueues(rd_kafka_t* handle, std::size_t partitions, Receiver receive)
    : receive_(std::move(receive)), queues_(std::clamp<std::size_t>(partitions, 1, most)) {
  for (QueueHandle& queue : queues_) {
    queue.reset(rd_kafka_queue_new(handle));
    rd_kafka_queue_cb_event_enable(queue.get(), on_filled, this);
  }
}

FetchQueues::~FetchQueues() {
  // librdkafka may hold a queue for longer than we do.
  for (const QueueHandle& queue : queues_) {
    rd_kafka_queue_cb_event_enable(queue.get(), nullptr, nullptr);
  }
}

void FetchQueues::serve() {
  const auto deadline = std::chrono::steady_clock::now() + Call::wait_slice;
  while (!serve_ready()) {
    std::unique_lock lock(mutex_);
    if (!filled_.wait_until(lock, deadline, [this] { return std::exchange(has_filled_, false); })) {
      return;
    }
  }
}

bool FetchQueues::serve_ready() {
  constexpr std::size_t enough_bytes = mebibyte / 2;
  served_bytes_ = 0;
  for (std::size_t tried = 0; tried < queues_.size() && served_bytes_ < enough_bytes; ++tried) {
    rd_kafka_consume_callback_queue(of(turn_++), 0, on_message, this);
  }
  return served_bytes_ > 0;
}

void FetchQueues::on_message(rd_kafka_message_t* message, void* opaque) {
  auto& queues = *static_cast<FetchQueues*>(opaque);
  queues.served_bytes_ += sizeof *message + message->key_len + message->len;
  queues.receive_(*message);
}

void FetchQueues::on_filled(rd_kafka_t* /*handle*/, void* opaque) {
  auto& queues = *static_cast<FetchQueues*>(opaque);
  {
    const std::scoped_lock lock(queues.mutex_);
    queues.has_filled_ = true;
  }
  queues.filled_.notify_one();
}

}  // namespace streammill::kafka

#include "broker/kafka/wait.h"

#include <thread>

#include "broker/kafka/errors.h"
#include "broker/suspect_silence.h"

namespace streammill::kafka {

void Wait::check() {
  call_->check();
  const Trouble& trouble = connection_->trouble();
  const Duration now = call_->elapsed();
  if (trouble.all_brokers_down && !all_down_since_) all_down_since_ = now;
  const bool given_up = now - began_ >= patience_.silent ||
                        (all_down_since_ && now - *all_down_since_ >= patience_.all_down);
  const bool troubled = trouble.code != RD_KAFKA_RESP_ERR_NO_ERROR || trouble.all_brokers_down;
  // librdkafka itself would go on using a silent socket for a minute.
  if ((given_up || call_->expired()) && now - began_ >= suspect_silence) connection_->retire();
  if (refusal_ && !troubled && (given_up || call_->expired())) throw Error(*refusal_);
  if (given_up || trouble.diagnosis.is_final || (call_->expired() && troubled)) {
    throw connection_error(connection_->address(), trouble, now - began_);
  }
  if (call_->expired()) throw timeout_error(connection_->address(), now, now - began_);
}

void Wait::back_off() {
  std::this_thread::sleep_for(Call::wait_slice);
  check();
}

void Wait::refused(rd_kafka_resp_err_t code, std::string_view action) {
  refusal_ = request_error(code, action);
}

void Wait::answered() {
  connection_->forget_trouble();
  all_down_since_.reset();
}

}  // namespace streammill::kafka

#include <gtest/gtest.h>

#include "broker/kafka/callbacks.h"
#include "broker/kafka/errors.h"

namespace streammill::kafka {
namespace {

ConnectionStep step_blamed_for_silence_after(const std::string& server) {
  Callbacks callbacks({.settings = {{"bootstrap.servers", "given:9092"}}});
  callbacks.note(RD_KAFKA_RESP_ERR__TRANSPORT,
                 server + ": Connect failed: Connection refused (after 0ms in state CONNECT)");
  callbacks.forget_trouble();
  callbacks.forget_trouble();
  EXPECT_EQ(callbacks.trouble().code, RD_KAFKA_RESP_ERR_NO_ERROR);
  return connection_error("given:9092", callbacks.trouble(), Duration(4000)).step();
}

TEST(KafkaTrouble, an_advertised_broker_stays_the_cause_after_another_server_has_answered) {
  EXPECT_EQ(step_blamed_for_silence_after("astray:9092/1"), ConnectionStep::advertised_addresses);
  EXPECT_EQ(step_blamed_for_silence_after("given:9092/bootstrap"), ConnectionStep::connection);
}

}  // namespace
}  // namespace streammill::kafka

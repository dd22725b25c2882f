#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/time.h"
#include "broker/pulsar/place.h"
#include "broker/pulsar/replies.h"
#include "broker/pulsar/wire.h"

namespace streammill::pulsar {

struct Command {
  Kind kind = Kind::other;
  Fields body;
  /// Where its request id goes, if it has one.
  std::uint32_t request_tag = 0;

  /// Appends it, and then the entry that a `send` carries.
  void put_frame(std::string& frames, std::int64_t request = 0, std::string_view entry = {}) const;
};

struct SubscribeOptions {
  std::string topic;
  std::string name;
  /// A durable subscription that is new starts at the earliest message.
  bool durable = false;
  Place from = before_all;
  bool may_create_topic = false;
};

namespace commands {

struct SignIn {
  std::string method;
  std::string data;
};

/// `behind_proxy` is the host and port of the broker that a proxy is to pass the connection to.
Command connect(const SignIn& sign_in, std::string_view behind_proxy);
Command pong();

Command partitions(std::string_view topic);
Command lookup(std::string_view topic, bool authoritative, std::string_view listener);
Command topics(std::string_view name_space);

/// As the subscription's only consumer.
Command subscribe(std::int64_t consumer, const SubscribeOptions& options);
Command flow(std::int64_t consumer, std::int64_t permits);
Command last_id(std::int64_t consumer);
/// A seek also disconnects the consumer.
Command seek(std::int64_t consumer, Place entry);
Command seek(std::int64_t consumer, TimePoint time);
/// Everything before `end`, whose ledger has entries. `batch_size` is that of its entry.
Command acknowledge(std::int64_t consumer, Place end, std::int64_t batch_size = 0);
/// Has an acknowledgement leave a number with the cursor, until the next one.
void add_note(Command& acknowledgement, std::string_view name, std::int64_t value);
Command close_consumer(std::int64_t consumer);

Command producer(std::int64_t producer, std::string_view topic);
Command send(std::int64_t producer, std::int64_t first_sequence, std::int64_t messages);
Command close_producer(std::int64_t producer);

}  // namespace commands
}  // namespace streammill::pulsar

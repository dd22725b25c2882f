#include "broker/pulsar/handle.h"

#include <random>

#include "base/text.h"
#include "broker/pulsar/errors.h"

namespace streammill::pulsar {

Handle::~Handle() {
  connection_->release(id_);
  if (lost()) return;
  connection_->send(farewell());
  connection_->flush();
}

void Handle::require() const {
  connection_->require();
  if (!inbox_.closed) return;
  throw Interrupted(ErrorCode::broker, ConnectionStep::connection,
                    fmt("the broker at {} let go of the topic, as when it moves or is deleted. "
                        "Try again.",
                        connection_->address()));
}

Request Handle::closing() {
  inbox_.closed = true;
  return request(farewell());
}

Command Handle::farewell() const {
  return inbox_.is_consumers ? commands::close_consumer(id_) : commands::close_producer(id_);
}

SubscribeOptions passing_subscription(std::string topic, Place from) {
  std::random_device random;
  return {.topic = std::move(topic),
          .name = fmt("streammill-{:08x}{:08x}", random(), random()),
          .from = from};
}

Subscribed try_subscribe(Session& session, std::span<const SubscribeOptions> options,
                         std::string_view action, Call& call) {
  std::vector<std::string> topics;
  topics.reserve(options.size());
  for (const SubscribeOptions& each : options) topics.push_back(each.topic);
  Handles consumers;
  std::vector<Request> requests;
  for (std::shared_ptr<Connection>& owner : session.owners(topics, action, call)) {
    const Handle& consumer =
        *consumers.emplace_back(std::make_unique<Handle>(std::move(owner), Handle::Role::consumer));
    requests.push_back(
        consumer.request(commands::subscribe(consumer.id(), options[requests.size()])));
  }
  std::vector<Reply> replies = session.ask(requests, call);
  return {.consumers = std::move(consumers), .replies = std::move(replies)};
}

Handles subscribe(Session& session, std::span<const SubscribeOptions> options,
                  std::string_view action, Call& call) {
  Subscribed subscribed = try_subscribe(session, options, action, call);
  for (const Reply& reply : subscribed.replies) session.accept(reply, action);
  return std::move(subscribed.consumers);
}

std::vector<Reply> last_ids(Session& session, const Handles& consumers, std::string_view action,
                            Call& call) {
  std::vector<Request> requests;
  requests.reserve(consumers.size());
  for (const auto& each : consumers)
    requests.push_back(each->request(commands::last_id(each->id())));
  return session.demand(requests, action, call);
}

void close(Session& session, const Handles& handles, Call& call) {
  std::vector<Request> requests;
  for (const auto& handle : handles) {
    if (!handle->lost()) requests.push_back(handle->closing());
  }
  session.ask(requests, call);
}

}  // namespace streammill::pulsar

#include "broker/pulsar/commands.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/text.h"
#include "base/version.h"

namespace streammill::pulsar {
namespace {

Fields id_of(Place place) { return Fields().number(1, place.ledger).number(2, place.entry); }

Fields about(std::int64_t handle) { return Fields().number(1, handle); }

}  // namespace

void Command::put_frame(std::string& frames, std::int64_t request, std::string_view entry) const {
  Fields numbered = body;
  if (request_tag != 0) numbered.number(request_tag, request);
  const auto tag = static_cast<std::uint32_t>(kind);
  const Fields command = Fields().number(1, tag).message(tag, numbered);
  put_big_endian(frames, 4 + command.view().size() + entry.size(), 4);
  put_sized(frames, command.view());
  frames.append(entry);
}

namespace commands {

Command connect(const SignIn& sign_in, std::string_view behind_proxy) {
  constexpr int protocol_version = 19;
  Fields body = Fields().bytes(1, fmt("streammill-{}", version())).number(4, protocol_version);
  body.bytes(5, sign_in.method).bytes(3, sign_in.data);
  if (!behind_proxy.empty()) body.bytes(6, behind_proxy);
  return {Kind::connect, body};
}

Command pong() { return {Kind::pong}; }

Command partitions(std::string_view topic) {
  constexpr std::uint32_t may_create = 6;
  return {Kind::partitions, Fields().bytes(1, topic).number(may_create, 0), 2};
}

Command lookup(std::string_view topic, bool authoritative, std::string_view listener) {
  Fields body = Fields().bytes(1, topic).number(3, authoritative ? 1 : 0);
  if (!listener.empty()) body.bytes(7, listener);
  return {Kind::lookup, body, 2};
}

Command topics(std::string_view name_space) {
  return {Kind::topics, Fields().bytes(2, name_space), 1};
}

Command subscribe(std::int64_t consumer, const SubscribeOptions& options) {
  constexpr int exclusive = 0;
  constexpr int earliest = 1;
  Fields body = Fields().bytes(1, options.topic).bytes(2, options.name).number(3, exclusive);
  body.number(4, consumer).bytes(6, "streammill").number(8, options.durable ? 1 : 0);
  body.number(15, options.may_create_topic ? 1 : 0);
  if (options.durable) {
    body.number(13, earliest);
  } else {
    // With an index in a batch, brokers of every age deliver that very entry first.
    body.message(9, id_of(options.from).number(4, 0));
  }
  return {Kind::subscribe, body, 5};
}

Command flow(std::int64_t consumer, std::int64_t permits) {
  return {Kind::flow, about(consumer).number(2, permits)};
}

Command last_id(std::int64_t consumer) { return {Kind::last_id, about(consumer), 2}; }

Command seek(std::int64_t consumer, Place entry) {
  return {Kind::seek, about(consumer).message(3, id_of(entry)), 2};
}

Command seek(std::int64_t consumer, TimePoint time) {
  const std::int64_t since_1970 = std::max<std::int64_t>(time.time_since_epoch().count(), 0);
  return {Kind::seek, about(consumer).number(4, since_1970), 2};
}

Command acknowledge(std::int64_t consumer, Place end, std::int64_t batch_size) {
  constexpr int cumulative = 1;
  Fields id = id_of(end.index > 0 ? end : Place{end.ledger, end.entry - 1});
  if (end.index > 0) {
    std::vector<std::uint64_t> unacknowledged(static_cast<std::size_t>((batch_size + 63) / 64));
    for (auto i = static_cast<std::size_t>(end.index); std::cmp_less(i, batch_size); ++i) {
      unacknowledged[i / 64] |= std::uint64_t{1} << (i % 64);
    }
    for (const std::uint64_t word : unacknowledged) id.number(5, static_cast<std::int64_t>(word));
  }
  return {Kind::ack, about(consumer).number(2, cumulative).message(3, id), 8};
}

void add_note(Command& acknowledgement, std::string_view name, std::int64_t value) {
  acknowledgement.body.message(5, Fields().bytes(1, name).number(2, value));
}

Command close_consumer(std::int64_t consumer) { return {Kind::close_consumer, about(consumer), 2}; }

Command producer(std::int64_t producer, std::string_view topic) {
  constexpr std::uint32_t named_by_user = 9;
  return {Kind::producer, Fields().bytes(1, topic).number(2, producer).number(named_by_user, 0), 3};
}

Command send(std::int64_t producer, std::int64_t first_sequence, std::int64_t messages) {
  return {Kind::send, about(producer)
                          .number(2, first_sequence)
                          .number(3, messages)
                          .number(6, first_sequence + messages - 1)};
}

Command close_producer(std::int64_t producer) { return {Kind::close_producer, about(producer), 2}; }

}  // namespace commands
}  // namespace streammill::pulsar

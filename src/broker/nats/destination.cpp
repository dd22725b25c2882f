#include "broker/nats/destination.h"

#include <algorithm>

#include "base/text.h"
#include "broker/nats/streams.h"
#include "broker/nats/subjects.h"

namespace streammill::nats {
namespace {

void check_writable(const std::string& subject) {
  check_topic_name(subject);
  if (has_wildcard(subject)) {
    throw Error(ErrorCode::invalid_argument,
                fmt("{} is a filter, and a message has one subject. Write to a subject without * "
                    "or >.",
                    in_quotes(subject)));
  }
  for (const std::string_view prefix : {"$JS.", "$JSC.", "$NRG.", "$SYS."}) {
    if (!subject.starts_with(prefix)) continue;
    throw Error(ErrorCode::invalid_argument,
                fmt("{} is one of the server's own subjects, where a row would be a command. "
                    "Write to another.",
                    in_quotes(subject)));
  }
}

std::string subject_of(const Stream& stream) {
  const std::vector<std::string> subjects = stream.subjects();
  if (std::ranges::find(subjects, stream.name) != subjects.end()) return stream.name;
  if (subjects.size() == 1 && !has_wildcard(subjects.front())) return subjects.front();
  if (subjects.empty()) {
    throw Error(
        ErrorCode::invalid_argument,
        fmt("stream {} only copies other streams. Write to one of those.", in_quotes(stream.name)));
  }
  throw Error(ErrorCode::invalid_argument,
              fmt("stream {} stores several subjects ({}), and a message has one. Write to a "
                  "subject in place of the stream's name.",
                  in_quotes(stream.name), in_quotes(join(subjects, ", "))));
}

Destination in_stream(const StoredTopic& topic) {
  const Stream& stream = topic.stream;
  Destination destination{.subject = topic.filter.empty() ? subject_of(stream) : topic.filter};
  check_writable(destination.subject);
  destination.max_bytes = static_cast<std::size_t>(stream.info.number("config.max_msg_size"));
  destination.max_bytes_setting = "stream's max_msg_size";
  if (stream.info.flag("config.no_ack")) {
    destination.caveat =
        fmt("Stream {} has no_ack set, so it did not say what it stored.", in_quotes(stream.name));
  } else {
    destination.stream = stream.name;
  }
  return destination;
}

Destination look_up(Session& session, const std::string& topic, Call& call) {
  const std::string unstored =
      fmt("No stream stores {}, so only those who were subscribed to it got these messages.",
          in_quotes(topic));
  try {
    if (const auto stored = find_topic(session, topic, call)) return in_stream(*stored);
    return {.subject = topic,
            .caveat = unstored + did_you_mean(topic, stream_names(session, "", call))};
  } catch (const NoJetStream&) {
    return {.subject = topic, .caveat = unstored};
  } catch (const Error& error) {
    if (error.code() != ErrorCode::authorization) throw;
    return {.subject = topic,
            .caveat = fmt("The messages went to the subject {} unacknowledged, and may not be "
                          "stored, as its stream could not be looked up: {}",
                          in_quotes(topic), error.what())};
  }
}

}  // namespace

Destination find_destination(Session& session, const std::string& topic, Call& call) {
  check_writable(topic);
  Destination destination = look_up(session, topic, call);
  const std::size_t max_payload = session.connection(call).server().max_payload;
  if (destination.max_bytes == 0 || max_payload < destination.max_bytes) {
    destination.max_bytes = max_payload;
    destination.max_bytes_setting = "server's max_payload";
  }
  return destination;
}

}  // namespace streammill::nats

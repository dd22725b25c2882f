#include "broker/nats/streams.h"

#include <algorithm>

#include "base/text.h"
#include "broker/lookups.h"
#include "broker/nats/subjects.h"

namespace streammill::nats {

std::string Stream::identity() const { return fmt("{}@{}", name, info.text("created")); }

bool Stream::is_within(std::span<const std::string> filters) const {
  const auto is_selected = [&](const std::string& subject) {
    return std::ranges::any_of(filters, [&](const auto& each) { return covers(each, subject); });
  };
  const std::vector<std::string> stored = subjects();
  if (stored.empty() || info.has("config.sources")) return is_selected(">");
  return std::ranges::all_of(stored, is_selected);
}

bool Stream::stores_all(const std::string& filter) const {
  const std::vector<std::string> stored = subjects();
  const auto is_stored = [&](const std::string& wanted) {
    return std::ranges::any_of(stored, [&](const auto& each) { return covers(each, wanted); });
  };
  // Several subjects may share a filter between them, as a.* and a.*.> do a.>.
  for (std::string rest = filter; !is_stored(rest); rest += ".>") {
    if (rest != ">" && !rest.ends_with(".>")) return false;
    rest.back() = '*';
    if (!is_stored(rest)) return false;
  }
  return true;
}

void check_topic_name(const std::string& topic) {
  if (is_subject(topic)) return;
  throw Error(ErrorCode::invalid_argument,
              fmt("{} is not a NATS stream's name, a subject or a filter. Give words without "
                  "spaces, joined by dots, such as orders.eu or orders.>.",
                  in_quotes(topic)));
}

std::vector<std::string> stream_names(Session& session, const std::string& filter, Call& call) {
  std::vector<std::string> names;
  while (true) {
    Document query;
    query.set("offset", std::ssize(names));
    if (!filter.empty()) query.set("subject", filter);
    const Document page = *session.request(
        {.subject = "STREAM.NAMES", .body = query, .action = "list streams"}, call);
    const std::vector<std::string> found = page.texts("streams");
    names.insert(names.end(), found.begin(), found.end());
    if (found.empty() || std::ssize(names) >= page.number("total")) break;
  }
  // A stream made between two pages repeats a name.
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  std::erase_if(names, [](const std::string& name) { return !is_subject(name); });
  return names;
}

std::optional<Stream> find_stream(Session& session, const std::string& name, Call& call) {
  const std::optional<Document> info = session.request({.subject = "STREAM.INFO." + name,
                                                        .action = "look up " + in_quotes(name),
                                                        .absent = ApiError::no_stream},
                                                       call);
  if (!info) return std::nullopt;
  const std::int64_t end = info->number("state.last_seq") + 1;
  return Stream{.name = name,
                .info = *info,
                .first = info->number("state.messages") > 0 ? info->number("state.first_seq") : end,
                .end = end};
}

std::optional<StoredTopic> find_topic(Session& session, const std::string& topic, Call& call) {
  check_topic_name(topic);
  if (auto stream = is_name(topic) ? find_stream(session, topic, call) : std::nullopt) {
    return StoredTopic{.name = topic, .stream = std::move(*stream)};
  }
  const std::vector<std::string> names = stream_names(session, topic, call);
  if (names.size() > 1) {
    throw Error(ErrorCode::invalid_argument,
                fmt("{} spans {}, among them {} and {}, and a topic is in one. Give a stream's "
                    "name, or a narrower filter.",
                    in_quotes(topic), counted(std::ssize(names), "stream"), in_quotes(names[0]),
                    in_quotes(names[1])));
  }
  auto stream = names.empty() ? std::nullopt : find_stream(session, names.front(), call);
  if (!stream) return std::nullopt;
  return StoredTopic{.name = topic, .stream = std::move(*stream), .filter = topic};
}

StoredTopic require_topic(Session& session, const std::string& topic, Call& call) {
  if (auto found = find_topic(session, topic, call)) return std::move(*found);
  const Error missing =
      no_such_topic(topic, session.pool().address(), stream_names(session, "", call));
  throw Error(missing.code(), fmt("{} A subject that no stream stores can be written and "
                                  "followed, but has no history to read.",
                                  missing.what()));
}

void check_readable(const StoredTopic& topic) {
  const Stream& stream = topic.stream;
  if (const std::string retention = stream.info.text("config.retention"); retention != "limits") {
    throw Error(
        ErrorCode::invalid_argument,
        fmt("{} is {} stream, whose messages are deleted as they are consumed, so reading "
            "it could take them from their consumers. Have it republish them to a stream "
            "with limits retention, and read that.",
            in_quotes(stream.name), retention == "interest" ? "an interest" : "a work-queue"));
  }
  if (!topic.filter.empty() && stream.info.has("config.subject_transform")) {
    throw Error(ErrorCode::invalid_argument,
                fmt("stream {0} renames subjects as it stores them, so it may hold the messages "
                    "of {1} under another. Read {0} instead.",
                    in_quotes(stream.name), in_quotes(topic.filter)));
  }
}

std::optional<StoredMessage> first_from(Session& session, const StoredTopic& topic,
                                        std::int64_t sequence, Call& call) {
  Document query;
  query.set("seq", sequence).set("next_by_subj", topic.filter.empty() ? ">" : topic.filter);
  const auto reply = session.request({.subject = "STREAM.MSG.GET." + topic.stream.name,
                                      .body = query,
                                      .action = "read " + in_quotes(topic.name),
                                      .absent = ApiError::no_message},
                                     call);
  if (!reply) return std::nullopt;
  return StoredMessage{.sequence = std::max(reply->number("message.seq"), sequence),
                       .time = reply->time("message.time")};
}

Position to_position(std::int64_t sequence) {
  Position position;
  for (int shift = 56; shift >= 0; shift -= 8) {
    position.bytes += static_cast<char>(static_cast<std::uint64_t>(sequence) >> shift);
  }
  return position;
}

Position purged_position(std::int64_t sequence) { return {to_position(sequence - 1).bytes + '?'}; }

std::int64_t to_sequence(const Position& position) {
  std::uint64_t sequence = 0;
  for (const char byte : position.bytes.substr(0, sizeof sequence)) {
    sequence = sequence << 8U | static_cast<unsigned char>(byte);
  }
  return static_cast<std::int64_t>(sequence);
}

}  // namespace streammill::nats

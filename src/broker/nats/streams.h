#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "broker/nats/session.h"
#include "message/position.h"

namespace streammill::nats {

/// A stream as the server described it at one moment.
struct Stream {
  std::string name;
  Document info;
  /// Its oldest message's sequence, and the one after its newest, whether or not that is deleted.
  std::int64_t first = 1;
  std::int64_t end = 1;

  [[nodiscard]] std::string identity() const;
  [[nodiscard]] std::vector<std::string> subjects() const { return info.texts("config.subjects"); }
  /// The most messages that it keeps of one subject, or 0 for any number.
  [[nodiscard]] std::int64_t subject_limit() const {
    return info.number("config.max_msgs_per_subject");
  }
  /// Whether the filters together select every message that it can store.
  [[nodiscard]] bool is_within(std::span<const std::string> filters) const;
  /// Whether it stores every subject of the filter.
  [[nodiscard]] bool stores_all(const std::string& filter) const;
};

/// The messages of one stream that a topic stands for.
struct StoredTopic {
  /// As the user gave it.
  std::string name;
  Stream stream;
  /// Empty for all of them.
  std::string filter;

  [[nodiscard]] bool is_whole_stream() const {
    return filter.empty() || stream.is_within({&filter, 1});
  }
};

/// Throws invalid_argument unless it is a stream's name, a subject or a filter.
void check_topic_name(const std::string& topic);

/// Sorted. With a `filter`, those that store some subject of it.
std::vector<std::string> stream_names(Session& session, const std::string& filter, Call& call);

std::optional<Stream> find_stream(Session& session, const std::string& name, Call& call);

/// Nothing for a subject that no stream stores. Throws for a filter that several do.
std::optional<StoredTopic> find_topic(Session& session, const std::string& topic, Call& call);

/// The same, but throws topic_not_found in place of nothing.
StoredTopic require_topic(Session& session, const std::string& topic, Call& call);

/// Throws unless reading the topic leaves its stream as it is, and finds all its messages.
void check_readable(const StoredTopic& topic);

struct StoredMessage {
  std::int64_t sequence = 0;
  TimePoint time;
};

/// The topic's first message at or after `sequence`, as the stream's leader has it now.
std::optional<StoredMessage> first_from(Session& session, const StoredTopic& topic,
                                        std::int64_t sequence, Call& call);

/// Eight bytes, the highest first.
Position to_position(std::int64_t sequence);
std::int64_t to_sequence(const Position& position);

/// Of a consumer that a purge may have moved up to `sequence`. It sorts just before that
/// sequence's position, reads as the sequence before, and is never stored.
Position purged_position(std::int64_t sequence);

}  // namespace streammill::nats

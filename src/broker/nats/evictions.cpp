#include "broker/nats/evictions.h"

#include "broker/nats/feed.h"

namespace streammill::nats {
namespace {

/// Only a consumer can have the server count from a sequence.
std::int64_t count_from(Pool& pool, const StoredTopic& topic, std::int64_t sequence, Call& call) {
  Feed feed(pool, topic);
  feed.open(sequence, call);
  return feed.backlog_at_start();
}

bool has_holes_under_filter(Session& session, const Stream& stream, std::int64_t sequence,
                            Call& call) {
  try {
    const std::int64_t held =
        count_from(session.pool(), {.name = stream.name, .stream = stream}, sequence, call);
    // Asked afterwards, so that new messages cannot make up for missing ones.
    const std::optional<Stream> now = find_stream(session, stream.name, call);
    return !now || held < now->end - sequence;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::authorization) throw;
    return true;  // The user may see only the filter's messages.
  }
}

}  // namespace

bool may_have_evicted(Session& session, const StoredTopic& topic, std::int64_t sequence,
                      Call& call) {
  const Stream& stream = topic.stream;
  const bool has_holes = stream.info.number("state.messages") < stream.end - stream.first;
  if (stream.subject_limit() == 0 || !has_holes || sequence >= stream.end) return false;
  const std::int64_t held = count_from(session.pool(), topic, sequence, call);
  if (!topic.is_whole_stream()) {
    // A subject loses a message only to a full limit of later ones.
    return held >= stream.subject_limit() &&
           has_holes_under_filter(session, stream, sequence, call);
  }
  if (held < stream.end - sequence) return true;
  // New messages may have made up the count. A Transfer then stops at the hole, and resumes here.
  const std::optional<StoredMessage> next = first_from(session, topic, sequence, call);
  return !next || next->sequence > sequence;
}

}  // namespace streammill::nats

#include "broker/nats/nats_groups.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "broker/lookups.h"
#include "broker/nats/acknowledge.h"
#include "broker/nats/consumers.h"
#include "broker/nats/subjects.h"

namespace streammill::nats {
namespace {

// A group of our own is moved by making it anew at its next message. That costs the same for any
// number of messages, and the start stays put when retention passes it, as an ack floor does not.
// Between the deletion and the creation, a stand-in holds the position.
constexpr std::string_view own_description = "A streammill group";
constexpr std::string_view stand_in_suffix = "-streammill-moving";

std::string stand_in_for(const std::string& group) { return group + std::string(stand_in_suffix); }

bool is_ours(const Document& info) { return info.text("config.description") == own_description; }

std::int64_t members_of(const Document& info) {
  return info.flag("push_bound") ? 1 : info.number("num_waiting");
}

std::int64_t position_in(const Document& info, const Stream& stream) {
  if (is_ours(info) && info.number("delivered.consumer_seq") == 0) {
    return info.number("config.opt_start_seq");
  }
  return first_unacknowledged(info, stream);
}

/// Not empty.
std::vector<std::string> filters_of(const Document& info) {
  std::vector<std::string> filters = info.texts("config.filter_subjects");
  if (!filters.empty()) return filters;
  return {info.has("config.filter_subject") ? info.text("config.filter_subject") : ">"};
}

void check_name(const std::string& group) {
  if (is_name(stand_in_for(group)) && !group.ends_with(stand_in_suffix)) return;
  throw Error(ErrorCode::invalid_argument,
              fmt("{} cannot name a NATS consumer. Give a group_id of up to 200 characters, "
                  "without spaces or any of . * > / \\",
                  in_quotes(group)));
}

void check_lasting(const std::string& group, const Stream& stream) {
  const std::chrono::nanoseconds limit(
      stream.info.number("config.consumer_limits.inactive_threshold"));
  if (limit.count() == 0) return;
  throw Error(ErrorCode::invalid_argument,
              fmt("stream {} deletes a consumer that is idle for {} "
                  "(consumer_limits.inactive_threshold), so group {} would lose its position "
                  "without a word. Use follow() and store its position, or lift that limit.",
                  in_quotes(stream.name), format_duration(std::chrono::ceil<Duration>(limit)),
                  in_quotes(group)));
}

void check_usable(const std::string& group, const Document& info, const StoredTopic& topic) {
  if (members_of(info) > 0) {
    throw live_members(group);
  }
  const std::vector<std::string> filters = filters_of(info);
  const std::vector<std::string> wanted{topic.filter.empty() ? ">" : topic.filter};
  if (filters != wanted && !(topic.stream.is_within(filters) && topic.is_whole_stream())) {
    throw Error(ErrorCode::invalid_argument,
                fmt("group {} of stream {} is for {}, and a consumer has one position. Read that, "
                    "or choose another group_id for {}.",
                    in_quotes(group), in_quotes(topic.stream.name),
                    in_quotes(filters.front() == ">" ? topic.stream.name : join(filters, ", ")),
                    in_quotes(topic.name)));
  }
  std::string_view kind;
  if (info.has("config.deliver_subject")) kind = "a push consumer";
  if (info.has("config.priority_groups")) kind = "a consumer with priority groups";
  if (info.text("config.deliver_policy") == "last_per_subject")
    kind = "a last-per-subject consumer";
  if (info.text("config.replay_policy") == "original")
    kind = "a consumer that replays in real time";
  if (info.flag("paused")) kind = "a paused consumer";
  if (kind.empty()) return;
  throw Error(ErrorCode::invalid_argument,
              fmt("group {} is {}, which cannot be moved by an exact number of messages. Choose "
                  "another group_id, and start it at offset {}.",
                  in_quotes(group), kind, position_in(info, topic.stream)));
}

/// What a stream has of one group at this moment.
struct Group {
  Group(Pool& pool, const std::string& topic_name, std::string its_name, Call& call)
      : session(pool), name(std::move(its_name)) {
    check_name(name);
    topic = require_topic(session, topic_name, call);
    check_readable(topic);
    check_lasting(name, topic.stream);
    // In this order, a move by someone else cannot hide both.
    stand_in = find_consumer(session, topic.stream, stand_in_for(name), call);
    consumer = find_consumer(session, topic.stream, name, call);
    if (!consumer && !stand_in) {
      stand_in = find_consumer(session, topic.stream, stand_in_for(name), call);
    }
    if (info()) check_usable(name, *info(), topic);
  }

  [[nodiscard]] const std::optional<Document>& info() const {
    return consumer ? consumer : stand_in;
  }

  void create(const std::string& called, std::int64_t sequence, Call& call) {
    Document config = info() ? info()->object("config") : consumer_config(topic, sequence);
    if (!info()) config.set("description", own_description).set("ack_policy", "explicit");
    config.set("name", called).set("durable_name", called).set("opt_start_seq", sequence);
    if (create_consumer(session, topic.stream, config, call)) return;
    throw Error(ErrorCode::topic_not_found, fmt("stream {} was deleted, and group {} with it.",
                                                in_quotes(topic.stream.name), in_quotes(name)));
  }

  /// After each step, the consumer or else its stand-in has the old position or the new one.
  void make_anew(std::int64_t sequence, Call& call) {
    const std::string other = stand_in_for(name);
    if (consumer) {
      if (stand_in) delete_consumer(session, topic.stream, other, call);
      create(other, sequence, call);
      delete_consumer(session, topic.stream, name, call);
    } else {
      create(name, sequence, call);
    }
    // The group has moved, so failing now would cost the caller its rows. The next commit tidies.
    try {
      if (consumer) create(name, sequence, call);
      if (info()) delete_consumer(session, topic.stream, other, call);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::cancelled) throw;
    }
  }

  Session session;
  std::string name;
  StoredTopic topic;
  std::optional<Document> consumer;
  std::optional<Document> stand_in;
};

class NatsGroups final : public Groups {
 public:
  explicit NatsGroups(Pool& pool) : pool_(&pool) {}

  Positions positions(const std::string& topic, const std::string& name, Call& call) override {
    Group group(*pool_, topic, name, call);
    if (!group.info()) return {};
    const Document& info = *group.info();
    const std::int64_t sequence = position_in(info, group.topic.stream);
    if (has_acknowledged_out_of_order(group.session, group.topic, info, call)) {
      throw Error(
          ErrorCode::group_in_use,
          fmt("another client acknowledged messages of group {} out of order, and the "
              "server does not say which, so they would be read twice. Let it finish the "
              "{} left, or choose another group_id and start it at offset {}.",
              in_quotes(name), counted(info.number("num_ack_pending"), "message"), sequence));
    }
    const bool purged = may_have_been_purged(info, group.topic.stream);
    return {{0, purged ? purged_position(sequence) : to_position(sequence)}};
  }

  void commit(const std::string& topic, const std::string& name, const Positions& positions,
              Call& call) override {
    if (positions.empty()) return;
    const std::int64_t sequence = to_sequence(positions.at(0));
    Group group(*pool_, topic, name, call);
    group.session.set_patience(transfer_patience);
    const std::optional<Document>& consumer = group.consumer;
    if (consumer && !is_ours(*consumer)) {
      acknowledge_before(group.session, group.topic, *consumer, sequence, call);
    } else if (!consumer || group.stand_in ||
               position_in(*consumer, group.topic.stream) != sequence) {
      group.make_anew(sequence, call);
    }
  }

  std::vector<GroupLag> lags(const std::string& name, Call& call) override {
    Session session(*pool_);
    const StoredTopic topic = require_topic(session, name, call);
    const auto concerns_topic = [&](const std::string& filter) {
      return topic.filter.empty() || overlap(filter, topic.filter);
    };
    std::map<std::string, Document> groups;
    for (const Document& info : list_consumers(session, topic.stream, call)) {
      const std::string group = info.text("config.durable_name");
      if (group.empty() || std::ranges::none_of(filters_of(info), concerns_topic)) continue;
      if (group.ends_with(stand_in_suffix)) {
        groups.emplace(group.substr(0, group.size() - stand_in_suffix.size()), info);
      } else {
        groups.insert_or_assign(group, info);
      }
    }
    std::vector<GroupLag> lags;
    lags.reserve(groups.size());
    for (const auto& [group, info] : groups) {
      lags.push_back({.group = group,
                      .state = members_of(info) > 0 ? "active" : "empty",
                      .members = static_cast<std::int32_t>(members_of(info)),
                      .committed_offset = std::to_string(position_in(info, topic.stream)),
                      .end_offset = std::to_string(topic.stream.end),
                      .lag = info.number("num_pending") + info.number("num_ack_pending")});
    }
    return lags;
  }

 private:
  Pool* pool_;
};

}  // namespace

std::unique_ptr<Groups> make_groups(Pool& pool) { return std::make_unique<NatsGroups>(pool); }

}  // namespace streammill::nats

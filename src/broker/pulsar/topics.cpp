#include "broker/pulsar/topics.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <numeric>
#include <set>

#include "base/text.h"
#include "broker/lookups.h"

namespace streammill::pulsar {
namespace {

constexpr std::string_view scheme = "persistent://";
constexpr std::string_view partition_suffix = "-partition-";

struct Name {
  std::string name_space;
  std::string bare;
};

Name parse_name(const std::string& name, const std::string& usual_namespace) {
  if (name.starts_with("non-persistent://")) {
    throw Error(ErrorCode::invalid_argument,
                fmt("{} stores nothing, so streammill could not tell what it had missed. Use a "
                    "persistent topic.",
                    in_quotes(name)));
  }
  const std::string path = name.starts_with(scheme) ? name.substr(scheme.size()) : name;
  const std::size_t slash = path.rfind('/');
  Name parts{.name_space = slash == std::string::npos ? usual_namespace : path.substr(0, slash),
             .bare = path.substr(slash + 1)};
  if (!is_namespace(parts.name_space) || trim(parts.bare).empty() || printable(name) != name) {
    throw Error(ErrorCode::invalid_argument,
                fmt("{} is not a topic's name. Give it bare, or as tenant/namespace/topic.",
                    in_quotes(name)));
  }
  return parts;
}

std::string_view without_partition(std::string_view bare) {
  const std::size_t at = bare.rfind(partition_suffix);
  if (at == std::string_view::npos) return bare;
  const std::string_view number = bare.substr(at + partition_suffix.size());
  const bool is_number =
      !number.empty() && number.find_first_not_of("0123456789") == std::string_view::npos;
  return is_number ? bare.substr(0, at) : bare;
}

bool is_pulsars_own(std::string_view bare) {
  return bare == "__change_events" || bare.starts_with("__transaction_") ||
         bare.ends_with("__transaction_pending_ack");
}

[[noreturn]] void refuse_missing(Session& session, const std::string& name, const Name& parts,
                                 Call& call) {
  std::vector<std::string> known;
  try {
    const std::string prefix = name.substr(0, name.size() - parts.bare.size());
    for (const std::string& bare : list_topics(session, parts.name_space, call)) {
      known.push_back(prefix + bare);
    }
  } catch (const Error& error) {
    if (error.code() == ErrorCode::cancelled) throw;
  }
  throw no_such_topic(name, session.address(), known);
}

}  // namespace

std::vector<PartitionId> Topic::ids() const {
  std::vector<PartitionId> all(partitions.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

const std::string& Topic::partition(PartitionId id) const {
  if (id < 0 || id >= std::ssize(partitions)) {
    choose_partitions(ids(), {.topic = name, .partitions = {id}});
  }
  return partitions.at(static_cast<std::size_t>(id));
}

Place Topic::place_of(const Position& position) const {
  if (const std::optional<Place> place = to_place(position)) return *place;
  throw foreign_position(name);
}

Topic find_topic(Session& session, const std::string& name, Call& call) {
  const Name parts = parse_name(name, session.access().name_space);
  Topic topic{.name = name, .full_name = full_topic_name(parts.name_space, parts.bare)};
  std::optional<std::int64_t> count;
  session.retrying(lookup_patience, call, [&] {
    const std::shared_ptr<Connection> service = session.service(call);
    // Before 3.0.6 and 3.3.1, merely asking about a topic may create it.
    if (!service->welcome().can_look_only &&
        !std::ranges::binary_search(list_topics(session, parts.name_space, call),
                                    std::string(without_partition(parts.bare)))) {
      return;
    }
    const std::array asked{Request{service, commands::partitions(topic.full_name)}};
    const Reply reply = session.ask(asked, call).front();
    if (reply.refusal == Refusal::topic_not_found) return;
    session.accept(reply, "use topic " + in_quotes(name));
    count = reply.number;
  });
  if (!count) refuse_missing(session, name, parts, call);
  constexpr std::int64_t most_partitions = 1'000'000;
  if (*count < 0 || *count > most_partitions) refuse_malformed();
  for (std::int64_t id = 0; id < *count; ++id) {
    topic.partitions.push_back(fmt("{}{}{}", topic.full_name, partition_suffix, id));
  }
  if (*count == 0) topic.partitions.push_back(topic.full_name);
  return topic;
}

std::vector<std::string> list_topics(Session& session, const std::string& name_space, Call& call) {
  std::set<std::string, std::less<>> names;
  session.retrying(lookup_patience, call, [&] {
    const std::array asked{Request{session.service(call), commands::topics(name_space)}};
    const std::vector<Reply> replies =
        session.demand(asked, "list the topics of namespace " + in_quotes(name_space), call);
    const std::string prefix = full_topic_name(name_space, "");
    for (const std::string_view full : replies.front().topics) {
      if (!full.starts_with(prefix)) continue;
      const std::string_view bare = without_partition(full.substr(prefix.size()));
      if (!is_pulsars_own(bare)) names.emplace(bare);
    }
  });
  return {names.begin(), names.end()};
}

std::string full_topic_name(std::string_view name_space, std::string_view bare) {
  return fmt("{}{}/{}", scheme, name_space, bare);
}

bool is_namespace(std::string_view text) {
  const auto is_allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-=:.").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  const std::vector<std::string> parts = split(text, '/');
  return parts.size() == 2 && text == join(parts, "/") &&
         std::ranges::all_of(parts, [&](const std::string& part) {
           return !part.empty() && std::ranges::all_of(part, is_allowed);
         });
}

}  // namespace streammill::pulsar

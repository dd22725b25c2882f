#include "broker/pulsar/pulsar_groups.h"

#include <algorithm>

#include "base/text.h"
#include "broker/pulsar/subscription.h"

namespace streammill::pulsar {
namespace {

class PulsarGroups final : public Groups {
 public:
  PulsarGroups(SessionPool& sessions, Admin& admin) : sessions_(&sessions), admin_(&admin) {}

  Positions positions(const std::string& topic, const std::string& group, Call& call) override {
    const SessionPool::Lease session = sessions_->acquire();
    Subscription subscription(*session, *admin_, find_topic(*session, topic, call), group, call);
    Positions positions;
    for (const auto& [id, place] : subscription.places()) positions[id] = to_position(place);
    return positions;
  }

  void commit(const std::string& name, const std::string& group, const Positions& positions,
              Call& call) override {
    const SessionPool::Lease session = sessions_->acquire();
    const Topic topic = find_topic(*session, name, call);
    Places places;
    for (const auto& [id, position] : positions) places[id] = topic.place_of(position);
    Subscription(*session, *admin_, topic, group, call).move_to(places);
  }

  std::vector<GroupLag> lags(const std::string& name, Call& call) override {
    const SessionPool::Lease session = sessions_->acquire();
    const Topic topic = find_topic(*session, name, call);
    if (session->access().admin_url.empty()) {
      throw Error(ErrorCode::invalid_config,
                  "Pulsar lists a topic's subscriptions only through its admin API. Use a profile "
                  "with admin_url, such as http://host:8080.");
    }
    const std::vector<PartitionId> ids = topic.ids();
    const std::vector<Span> spans = Explorer(*session, topic).spans(ids, call);
    std::vector<GroupLag> lags;
    for (const PartitionId id : ids) {
      const Place end = spans[static_cast<std::size_t>(id)].end;
      for (const auto& each : admin_->subscriptions(session->access(), topic.partition(id), call)) {
        const std::optional<Place> place = std::max(each.mark, each.noted);
        lags.push_back({.group = each.name,
                        .state = each.consumers > 0 ? "stable" : "empty",
                        .members = each.consumers,
                        .partition = id,
                        .committed_offset = place ? std::optional(place->text()) : std::nullopt,
                        .end_offset = end.text(),
                        .lag = each.backlog});
      }
    }
    std::ranges::stable_sort(lags, {}, &GroupLag::group);
    return lags;
  }

 private:
  SessionPool* sessions_;
  Admin* admin_;
};

}  // namespace

std::unique_ptr<Groups> make_groups(SessionPool& sessions, Admin& admin) {
  return std::make_unique<PulsarGroups>(sessions, admin);
}

}  // namespace streammill::pulsar

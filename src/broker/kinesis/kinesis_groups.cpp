#include "broker/kinesis/kinesis_groups.h"

#include <algorithm>
#include <utility>

#include "broker/kinesis/place.h"
#include "config/store.h"

namespace streammill::kinesis {
namespace {

class KinesisGroups final : public Groups {
 public:
  KinesisGroups(Api& api, std::filesystem::path home) : api_(&api), home_(std::move(home)) {}

  Positions positions(const std::string& topic, const std::string& group, Call& call) override {
    const std::string stream = api_->stream(topic, call).identity();
    Store store(home_, Store::Access::reading);
    return positions_in(store, stream, group);
  }

  void commit(const std::string& topic, const std::string& group, const Positions& positions,
              Call& call) override {
    const std::string stream = api_->stream(topic, call).identity();
    const std::vector<Shard> shards = api_->shards(topic, call);
    Store store(home_, Store::Access::writing);
    for (const auto& [id, position] : positions_in(store, stream, group)) {
      if (std::ranges::binary_search(shards, id, {}, &Shard::id)) continue;
      store.run("delete from group_positions where topic = ? and name = ? and part = ?",
                {stream, group, std::int64_t{id}});
    }
    for (const auto& [id, position] : positions) {
      store.run("insert or replace into group_positions values (?, ?, ?, ?)",
                {stream, group, std::int64_t{id}, position.bytes});
    }
    store.commit();
  }

  std::vector<GroupLag> lags(const std::string& topic, Call& call) override {
    const std::string stream = api_->stream(topic, call).identity();
    std::vector<GroupLag> lags;
    for (const Sqlite::Row& row :
         Store(home_, Store::Access::reading)
             .run("select name, part, position from group_positions where topic = ? order by 1, 2",
                  {stream})) {
      const Place place = Place::from({row[2]}).value_or(Place());
      lags.push_back({.group = row[0],
                      .state = "local",
                      .partition = std::stoi(row[1]),
                      .committed_offset = place.offset()});
      if (place.kind == Place::Kind::finished) lags.back().lag = 0;
    }
    return lags;
  }

 private:
  static Positions positions_in(Store& store, const std::string& stream, const std::string& group) {
    Positions positions;
    for (const Sqlite::Row& row :
         store.run("select part, position from group_positions where topic = ? and name = ?",
                   {stream, group})) {
      positions[std::stoi(row[0])] = {row[1]};
    }
    return positions;
  }

  Api* api_;
  std::filesystem::path home_;
};

}  // namespace

std::unique_ptr<Groups> make_groups(Api& api, std::filesystem::path home) {
  return std::make_unique<KinesisGroups>(api, std::move(home));
}

}  // namespace streammill::kinesis

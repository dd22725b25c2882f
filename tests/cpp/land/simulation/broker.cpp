#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>
#include <stdexcept>

#include "base/text.h"
#include "broker/lookups.h"
#include "land/simulation/world.h"

namespace streammill::land::simulation {
namespace {

Position position_at(std::int64_t offset) { return {fmt("{:08}", offset)}; }
std::int64_t offset_of(const Position& position) { return std::stoll(position.bytes); }

[[noreturn]] void unused() { throw std::logic_error("landing has no need of this."); }

class SimulatedReader final : public Reader {
 public:
  SimulatedReader(Process& process, const ReaderOptions& options)
      : process_(&process), builder_(options.budget) {
    std::vector<PartitionId> all(process.world().partitions.size());
    std::iota(all.begin(), all.end(), 0);
    ids_ = choose_partitions(all, options);
    for (const PartitionId id : ids_) ends_[id] = std::ssize(log(id));
  }

  [[nodiscard]] const std::vector<PartitionId>& partitions() const override { return ids_; }
  [[nodiscard]] std::string topic_identity() const override { return "the only one"; }
  [[nodiscard]] Position end_of(PartitionId id) const override { return position_at(ends_.at(id)); }
  [[nodiscard]] Position position_after(const Message& message) const override {
    return position_at(message.offset + 1);
  }
  Continuity continuity(PartitionId, const Position&, Call&) override { return {}; }
  Position position_of(PartitionId, std::string_view, Call&) override { unused(); }
  std::vector<std::optional<Position>> locate(std::span<const TimeQuery>, Call&) override {
    unused();
  }
  std::vector<TailStart> tails(std::span<const TailQuery>, Call&) override { unused(); }
  void drop(PartitionId id) override { ranges_.erase(id); }

  RangeStart assign(const Range& range) override {
    const auto* from = std::get_if<Position>(&range.from);
    const auto* to = std::get_if<Position>(&range.to);
    const Left left{.next = from ? offset_of(*from) : 0, .end = to ? offset_of(*to) : INT64_MAX};
    ranges_[range.partition] = left;
    return {.position = position_at(left.next)};
  }

  std::vector<Delivery> poll(Call&) override {
    process_->step("poll", ErrorCode::unreachable);
    std::vector<Delivery> deliveries;
    for (auto& [id, left] : ranges_) {
      const std::int64_t stop =
          std::min({left.end, std::ssize(log(id)), left.next + process_->world().below(5)});
      if (stop <= left.next && left.next < left.end) continue;
      for (; left.next < stop; ++left.next) append(id, left.next);
      deliveries.push_back({.partition = id,
                            .batch = builder_.take(),
                            .next = position_at(left.next),
                            .done = left.next >= left.end});
    }
    std::erase_if(ranges_, [](const auto& range) { return range.second.next >= range.second.end; });
    return deliveries;
  }

 private:
  struct Left {
    std::int64_t next = 0;
    std::int64_t end = 0;
  };

  [[nodiscard]] const std::vector<Record>& log(PartitionId id) const {
    return process_->world().partitions[id];
  }

  void append(PartitionId id, std::int64_t offset) {
    const Record& record = log(id)[offset];
    if (record.is_marker) return;
    std::vector<Header> headers;
    headers.reserve(record.headers.size());
    for (const auto& [name, value] : record.headers) headers.push_back({name, value});
    builder_.append({.partition = id,
                     .offset = offset,
                     .timestamp_ms = 1'800'000'000'000 + offset,
                     .key = record.key,
                     .value = record.value,
                     .headers = headers});
  }

  Process* process_;
  BatchBuilder builder_;
  std::vector<PartitionId> ids_;
  std::map<PartitionId, std::int64_t> ends_;
  std::map<PartitionId, Left> ranges_;
};

class SimulatedBroker final : public Broker {
 public:
  explicit SimulatedBroker(Process& process) : process_(&process) {}

  std::unique_ptr<Reader> open_reader(const ReaderOptions& options, Call&) override {
    process_->step("connect", ErrorCode::unreachable);
    return std::make_unique<SimulatedReader>(*process_, options);
  }
  std::vector<PartitionId> partitions(const std::string&, Call&) override {
    return SimulatedReader(*process_, {}).partitions();
  }
  ClusterCheck check(Call&) override { unused(); }
  std::vector<std::string> topics(Call&) override { unused(); }
  nlohmann::ordered_json describe(const std::string&, Call&) override { unused(); }
  std::unique_ptr<Writer> open_writer(const std::string&, Call&) override { unused(); }
  Groups& groups() override { unused(); }

 private:
  Process* process_;
};

}  // namespace

std::unique_ptr<Broker> broker_of(Process& process) {
  return std::make_unique<SimulatedBroker>(process);
}

}  // namespace streammill::land::simulation

#include "watch/fixture.h"

#include <arrow/scalar.h>
#include <arrow/table.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <thread>

#include "base/arrow_status.h"
#include "broker/lookups.h"

namespace streammill::watch {
namespace {

Position position_at(std::int64_t offset) { return {fmt("{:010}", offset)}; }
std::int64_t offset_of(const Position& position) { return std::stoll(position.bytes); }

[[noreturn]] void unused() { throw std::logic_error("watching has no need of this."); }

const std::vector<Topics::Partition>& reach(Topics& topics, const std::string& topic) {
  if (topics.down) throw Error(ErrorCode::unreachable, "no broker answers at inner.example.");
  if (topics.logs.contains(topic)) return topics.logs.at(topic);
  std::vector<std::string> known;
  known.reserve(topics.logs.size());
  for (const auto& [name, log] : topics.logs) known.push_back(name);
  throw no_such_topic(topic, "memory", known);
}

class MemoryReader final : public Reader {
 public:
  MemoryReader(Topics& topics, const ReaderOptions& options)
      : topics_(&topics), options_(options), builder_(options.budget) {
    const std::scoped_lock lock(topics.mutex);
    for (const auto& partition : reach(topics, options.topic)) {
      ids_.push_back(static_cast<PartitionId>(ids_.size()));
      ends_.push_back(std::ssize(partition.records));
    }
    if (options.follow) ++topics.followers;
  }
  MemoryReader(const MemoryReader&) = delete;
  MemoryReader& operator=(const MemoryReader&) = delete;
  MemoryReader(MemoryReader&&) = delete;
  MemoryReader& operator=(MemoryReader&&) = delete;
  ~MemoryReader() override { topics_->followers -= options_.follow ? 1 : 0; }

  [[nodiscard]] const std::vector<PartitionId>& partitions() const override { return ids_; }
  [[nodiscard]] std::string topic_identity() const override { return ""; }
  [[nodiscard]] Position end_of(PartitionId id) const override { return position_at(ends_[id]); }
  [[nodiscard]] Position position_after(const Message&) const override { unused(); }
  Position position_of(PartitionId, std::string_view, Call&) override { unused(); }
  void drop(PartitionId id) override { ranges_.erase(id); }

  Continuity continuity(PartitionId id, const Position& position, Call&) override {
    const std::scoped_lock lock(topics_->mutex);
    if (offset_of(position) >= log(id).first) return {};
    return {.state = Continuity::State::lost, .detail = "a removed offset"};
  }

  std::vector<std::optional<Position>> locate(std::span<const TimeQuery> queries, Call&) override {
    const std::scoped_lock lock(topics_->mutex);
    std::vector<std::optional<Position>> found;
    for (const TimeQuery& query : queries) {
      const auto& records = log(query.partition).records;
      const auto at = std::ranges::lower_bound(records, query.time, {}, &Topics::Record::at);
      found.push_back(at == records.end() ? std::nullopt
                                          : std::optional(position_at(at - records.begin())));
    }
    return found;
  }

  std::vector<TailStart> tails(std::span<const TailQuery> queries, Call&) override {
    std::vector<TailStart> starts;
    for (const TailQuery& query : queries) {
      const auto from = std::max<std::int64_t>(offset_of(query.before) - query.messages, 0);
      starts.push_back({.position = position_at(from), .is_earliest = from == 0});
    }
    return starts;
  }

  RangeStart assign(const Range& range) override {
    const std::scoped_lock lock(topics_->mutex);
    const auto* from = std::get_if<Position>(&range.from);
    const std::int64_t next = from ? offset_of(*from) : log(range.partition).first;
    const bool is_endless = std::holds_alternative<Never>(range.to);
    ranges_[range.partition] = {next, is_endless ? INT64_MAX : ends_[range.partition]};
    return {.position = position_at(next), .expected_messages = ends_[range.partition] - next};
  }

  std::vector<Delivery> poll(Call&) override {
    std::unique_lock lock(topics_->mutex);
    if (topics_->during_poll) std::exchange(topics_->during_poll, {})();
    std::vector<Delivery> deliveries;
    for (auto& [id, left] : ranges_) {
      const Topics::Partition& partition = log(id);
      if (left.next < partition.first) throw Error(ErrorCode::offset_out_of_range, "removed.");
      const std::int64_t size = std::ssize(partition.records);
      const std::int64_t stop = std::min({left.end, size, left.next + topics_->most_a_poll});
      if (stop == left.next && left.next < left.end) continue;
      for (; left.next < stop; ++left.next) {
        const Topics::Record& record = partition.records[left.next];
        builder_.append({.partition = id,
                         .offset = left.next,
                         .timestamp_ms = record.at.time_since_epoch().count(),
                         .value = record.value});
      }
      deliveries.push_back({.partition = id,
                            .batch = builder_.take(),
                            .next = position_at(left.next),
                            .done = left.next >= left.end,
                            .behind = size - left.next});
    }
    std::erase_if(ranges_, [](const auto& range) { return range.second.next >= range.second.end; });
    lock.unlock();
    if (deliveries.empty()) std::this_thread::yield();
    return deliveries;
  }

 private:
  struct Left {
    std::int64_t next = 0;
    std::int64_t end = 0;
  };

  [[nodiscard]] const Topics::Partition& log(PartitionId id) const {
    return reach(*topics_, options_.topic)[id];
  }

  Topics* topics_;
  ReaderOptions options_;
  BatchBuilder builder_;
  std::vector<PartitionId> ids_;
  std::vector<std::int64_t> ends_;
  std::map<PartitionId, Left> ranges_;
};

class MemoryBroker final : public Broker {
 public:
  explicit MemoryBroker(Topics& topics) : topics_(&topics) {}

  std::unique_ptr<Reader> open_reader(const ReaderOptions& options, Call&) override {
    return std::make_unique<MemoryReader>(*topics_, options);
  }
  std::vector<PartitionId> partitions(const std::string& topic, Call&) override {
    return MemoryReader(*topics_, {.topic = topic}).partitions();
  }
  ClusterCheck check(Call&) override { unused(); }
  std::vector<std::string> topics(Call&) override { unused(); }
  nlohmann::ordered_json describe(const std::string&, Call&) override { unused(); }
  std::unique_ptr<Writer> open_writer(const std::string&, Call&) override { unused(); }
  Groups& groups() override { unused(); }

 private:
  Topics* topics_;
};

constexpr std::array topic_names{"orders", "a", "b", "c", "d", "e", "f"};

}  // namespace

std::shared_ptr<Broker> broker_of(Topics& topics) {
  auto broker = std::make_shared<MemoryBroker>(topics);
  topics.broker = broker;
  return broker;
}

WatchTest::WatchTest() {
  for (const char* name : topic_names) topics.logs[name].resize(4);
  open({});
}

void WatchTest::open(const Limits& limits, bool stepped) {
  hub = std::make_unique<Hub>(HubOptions{
      .open =
          [this](const std::string& profile) {
            return Cluster{.broker = broker_of(topics), .is_confidential = profile == "shared"};
          },
      .limits = limits,
      .clock = clock,
      .stepped = stepped});
}

void WatchTest::send(const std::string& value, int count, const std::string& topic,
                     std::size_t partition) {
  const std::scoped_lock lock(topics.mutex);
  auto& records = topics.logs.at(topic).at(partition).records;
  records.insert(records.end(), count, {value, clock->now()});
}

void WatchTest::feed(const std::vector<std::string>& values) {
  for (const std::string& value : values) send(value);
  step();
  clock->advance(tick);
}

void WatchTest::flow(int rate, std::chrono::seconds span, const std::string& value) {
  for (auto done = 0s; done < span; ++done) {
    clock->advance(1s);
    hub->start({"prod", "orders"}, settings, "ana", call);
    send(value, rate);
    step();
  }
}

void WatchTest::watch_for(Duration span) {
  for (Duration left = span; left > 0s; left -= 40s) {
    clock->advance(std::min<Duration>(left, 40s));
    step();
    poll();
  }
}

void WatchTest::leave_for(Duration span) {
  for (Duration left = span; left > 0s; left -= 1s) {
    clock->advance(std::min<Duration>(left, 1s));
    step();
  }
}

Request WatchTest::request(const std::string& sql, const std::string& viewer) const {
  Request made{.profile = "prod", .sql = sql, .viewer = viewer};
  for (const char* name : topic_names) made.topics[name] = settings;
  return made;
}

std::shared_ptr<const Answer> WatchTest::poll(const std::string& sql, const std::string& viewer) {
  return hub->poll(request(sql, viewer), call);
}

std::shared_ptr<const Answer> WatchTest::start(const std::string& topic,
                                               const std::string& person) {
  Request starting = request("select count(*) as started from " + topic, person);
  starting.start = true;
  return hub->poll(starting, call);
}

std::string WatchTest::rows(const std::string& sql) {
  const std::shared_ptr<arrow::Table> table = poll(sql)->rows;
  if (!table) return "cold";
  std::vector<std::string> lines;
  for (std::int64_t row = 0; row < table->num_rows(); ++row) {
    std::vector<std::string> cells;
    for (const auto& column : table->columns()) {
      cells.push_back(unwrap(column->GetScalar(row))->ToString());
    }
    lines.push_back(join(cells, ","));
  }
  return join(lines, "; ");
}

}  // namespace streammill::watch

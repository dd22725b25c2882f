#include "engine/topic_maker.h"

#include <algorithm>
#include <future>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>
#include <thread>
#include <utility>

#include "base/error.h"
#include "base/process_local.h"
#include "base/text.h"

namespace streammill {
namespace {

/// librdkafka's own limits.
constexpr int most_partitions = 100'000;
constexpr int most_replicas = 10'000;

void check_count(std::string_view name, int count, int most) {
  if (count >= 1 && count <= most) return;
  throw Error(ErrorCode::invalid_argument,
              fmt("{} is {}, but must be from 1 to {}.", name, count, with_commas(most)));
}

/// This process's background work. It ends before the libraries that it uses are torn down.
class Bootstraps {
 public:
  Bootstraps() = default;
  Bootstraps(const Bootstraps&) = delete;
  Bootstraps& operator=(const Bootstraps&) = delete;
  Bootstraps(Bootstraps&&) = delete;
  Bootstraps& operator=(Bootstraps&&) = delete;

  /// A script that ends at once still gets its topics from a healthy broker.
  ~Bootstraps() {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(750);
    for (const auto& [key, job] : jobs_) job.done.wait_until(deadline);
  }

  static Bootstraps& of_this_process() {
    static ProcessLocal<Bootstraps> instance;
    return instance.get();
  }

  void start_once(const std::string& key, std::packaged_task<void(std::stop_token)> work) {
    const std::scoped_lock lock(mutex_);
    if (jobs_.contains(key)) return;
    std::shared_future<void> done = work.get_future();
    jobs_[key] = {.done = std::move(done), .thread = std::jthread(std::move(work))};
  }

  /// Invalid if there is no such job, as in a forked child.
  std::shared_future<void> find(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = jobs_.find(key);
    return found == jobs_.end() ? std::shared_future<void>() : found->second.done;
  }

 private:
  struct Job {
    std::shared_future<void> done;
    std::jthread thread;
  };

  std::mutex mutex_;
  std::map<std::string, Job> jobs_;
};

void create_each(const TopicMaker& maker, const std::vector<std::string>& topics, Call& call) {
  for (const std::string& topic : topics) {
    try {
      maker.create({.name = topic}, call);
    } catch (const Error& error) {
      // A refusal concerns one topic; these concern them all.
      if (error.code() == ErrorCode::unreachable || error.code() == ErrorCode::authentication ||
          error.code() == ErrorCode::tls || error.code() == ErrorCode::cancelled) {
        return;
      }
    }
  }
}

}  // namespace

nlohmann::ordered_json to_document(const std::string& name,
                                   const std::optional<CreatedTopic>& topic) {
  if (!topic) return {{"created", false}};
  return {{"topic", name},
          {"partitions", topic->partitions},
          {"replication_factor", topic->replication_factor},
          {"created", true}};
}

std::optional<CreatedTopic> TopicMaker::create(const TopicRequest& request, Call& call) const {
  TopicSpec spec = policy_.defaults;
  spec.name = request.name;
  spec.partitions = request.partitions.value_or(spec.partitions);
  if (request.replication_factor) spec.replication_factor = request.replication_factor;
  if (request.retention_ms) spec.retention = Duration(*request.retention_ms);
  check_count("partitions", spec.partitions, most_partitions);
  check_count("replication_factor", spec.replication_factor.value_or(1), most_replicas);
  if (spec.retention < Duration(-1)) {
    throw Error(ErrorCode::invalid_argument,
                "retention_ms cannot be negative, except -1 to keep messages for ever.");
  }
  return broker_->create_topic(spec, call);
}

std::unique_ptr<Writer> TopicMaker::open_writer(const std::string& topic, Call& call) const {
  try {
    return broker_->open_writer(topic, call);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::topic_not_found || !policy_.can_create) throw;
    if (!policy_.create_on_write && !is_bootstrap_topic(topic)) {
      throw Error(error.code(), fmt("{} To create it, use create_topic() or `streammill "
                                    "create-topic`, or set auto_create_on_write in the profile.",
                                    error.what()));
    }
  }
  create({.name = topic}, call);
  return broker_->open_writer(topic, call);
}

void TopicMaker::start_bootstrap(const std::string& profile) {
  if (policy_.bootstrap_topics.empty()) return;
  // A profile that has been given new topics since counts as a new one.
  bootstrap_key_ = profile + "\n" + join(policy_.bootstrap_topics, ",");
  Bootstraps::of_this_process().start_once(
      *bootstrap_key_,
      std::packaged_task<void(std::stop_token)>([copy = *this](std::stop_token stop) mutable {
        // The task lives as long as its future, but the broker's connections should not.
        const TopicMaker maker = std::move(copy);
        Call call({.stop = std::move(stop)});
        create_each(maker, maker.policy_.bootstrap_topics, call);
      }));
}

void TopicMaker::await_bootstrap(const std::optional<std::string>& topic, Call& call) const {
  if (!bootstrap_key_ || (topic && !is_bootstrap_topic(*topic))) return;
  const std::shared_future<void> done = Bootstraps::of_this_process().find(*bootstrap_key_);
  while (done.valid() && done.wait_for(Call::wait_slice) != std::future_status::ready) {
    call.check();
    if (call.expired()) return;
  }
}

bool TopicMaker::is_bootstrap_topic(const std::string& topic) const {
  return std::ranges::count(policy_.bootstrap_topics, topic) > 0;
}

}  // namespace streammill

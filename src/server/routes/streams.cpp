#include "server/routes/streams.h"

#include <condition_variable>

#include "engine/watch_access.h"
#include "server/store_cache.h"

namespace streammill::server {

Streams::Streams(std::filesystem::path home) : home_(std::move(home)), hub_(open_hub()) {
  refresh();
  keeper_ = std::jthread([this](const std::stop_token& stop) { keep_in_step(stop); });
}

std::shared_ptr<const Setup> Streams::setup() {
  const std::scoped_lock lock(mutex_);
  refresh();
  return setup_;
}

void Streams::change(const std::function<void(Store&)>& write) {
  const std::scoped_lock lock(mutex_);
  commit(write);
}

void Streams::pin(const watch::StreamId& id, const std::string& person) {
  const std::scoped_lock lock(mutex_);
  refresh();
  const bool was_pinned = setup_->topic(id).pinned_by.has_value();
  hub_->pin(id, setup_->topic(id).settings, person);
  try {
    commit([&](Store& store) { save_pin(store, id, person); });
  } catch (const Error&) {
    if (!was_pinned) hub_->unpin(id);
    throw;
  }
}

void Streams::commit(const std::function<void(Store&)>& write) {
  {
    Store store(home_, Store::Access::writing);
    write(store);
    store.commit();
  }
  refresh();
}

void Streams::refresh() {
  const std::optional<std::string> stamp = store_stamp(home_);
  if (stamp && stamp == stamp_) return;
  const std::shared_ptr<const Setup> earlier = setup_;
  {
    Store store(home_, Store::Access::reading);
    setup_ = std::make_shared<Setup>(Setup::load(store, *earlier));
  }
  stamp_ = stamp;

  hub_->set_limits(setup_->limits);
  for (const auto& [name, document] : earlier->profiles) {
    const auto found = setup_->profiles.find(name);
    if (found == setup_->profiles.end() || found->second != document) hub_->forget(name);
  }
  for (const auto& [id, before] : earlier->topics) {
    const auto found = setup_->topics.find(id);
    if (found == setup_->topics.end()) {
      hub_->stop(id);
    } else if (const EnabledTopic& topic = found->second; before.pinned_by && !topic.pinned_by) {
      hub_->unpin(id);
    } else if (topic.pinned_by && topic.document != before.document && hub_->status(id).pinned) {
      // No poll need ever bring it the new budget.
      hub_->pin(id, topic.settings, *topic.pinned_by);
    }
  }
  restore_pins();
}

void Streams::stop_disabled() {
  for (const watch::Status& stream : hub_->streams()) {
    if (!setup_->topics.contains(stream.id)) hub_->stop(stream.id);
  }
}

void Streams::restore_pins() {
  for (const auto& [id, topic] : setup_->topics) {
    if (!topic.pinned_by || hub_->status(id).pinned) continue;
    try {
      hub_->pin(id, topic.settings, *topic.pinned_by);
    } catch (const Error&) {
      continue;  // It shows as pinned but cold until a slot is free.
    }
  }
}

void Streams::keep_in_step(const std::stop_token& stop) {
  std::condition_variable_any idle;
  std::unique_lock lock(mutex_);
  while (!idle.wait_for(lock, stop, watch::tick, [&] { return stop.stop_requested(); })) {
    try {
      refresh();
      // A start may have been under way as its topic was disabled.
      stop_disabled();
      restore_pins();
    } catch (const std::exception&) {
      continue;  // Every request meets the same fault in the store, and reports it.
    }
  }
}

}  // namespace streammill::server

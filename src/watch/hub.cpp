#include "watch/hub.h"

#include <arrow/table.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <thread>
#include <tuple>
#include <utility>

#include "base/text.h"
#include "watch/executions.h"
#include "watch/slots.h"

namespace streammill::watch {
namespace {

constexpr Duration housekeeping_interval{250};
/// How long a viewer waits for a stream that is finding its place, before being answered anyway.
constexpr Duration resume_patience = std::chrono::seconds(3);

struct Profile {
  Profile(Cluster opened, const sql::SandboxLimits& limits)
      : cluster(std::move(opened)), sandbox(limits) {}

  Cluster cluster;
  sql::Sandbox sandbox;
  std::atomic<bool> forgotten = false;
  /// Under the lock of the profiles.
  TimePoint used_at;
};

/// A stream that a caller is asking about.
struct Wanted {
  StreamId id;
  const TopicSettings* settings = nullptr;
  /// Null while it is cold.
  std::shared_ptr<Stream> stream;
  std::uint64_t serial = 0;
  /// This caller has started it.
  bool is_new = false;
};

std::vector<std::string> names_of(const std::map<std::string, TopicSettings>& topics) {
  std::vector<std::string> names;
  names.reserve(topics.size());
  for (const auto& [name, settings] : topics) names.push_back(name);
  return names;
}

}  // namespace

struct Hub::Parts {
  explicit Parts(HubOptions given) : options(std::move(given)), executions(options.clock) {
    options.limits.validate();
    slots.limits = options.limits;
    if (!options.stepped) keeper = std::jthread([this](const auto& stop) { keep_house(stop); });
  }

  /// The slots as they are at `now`, for as long as it lasts.
  struct Settled {
    std::unique_lock<std::mutex> lock;
    TimePoint now;
  };

  Settled settled() {
    require_same_process();
    Settled held{std::unique_lock(mutex), options.clock->now()};
    slots.settle(held.now);
    return held;
  }

  void require_same_process() const {
    if (process == getpid()) return;
    throw Error(ErrorCode::invalid_argument,
                "this watch was begun before a fork. Begin another in this process.");
  }

  void tidy() {
    Settled held = settled();
    const std::vector<std::shared_ptr<Stream>> dropped = slots.take_dropped();
    const std::vector<StreamId> ids = slots.ids();
    held.lock.unlock();
    executions.tidy();
    close_unused_profiles(ids, held.now);
  }

  /// Ends their connections and their queries' processes.
  void close_unused_profiles(const std::vector<StreamId>& in_use, TimePoint now) {
    std::vector<std::shared_ptr<Profile>> closing;
    const std::scoped_lock lock(profiles_mutex);
    std::erase_if(profiles, [&](const auto& each) {
      const auto& [name, opened] = each;
      const bool is_unused = opened.use_count() == 1 && now - opened->used_at >= cold_after &&
                             std::ranges::count(in_use, name, &StreamId::profile) == 0;
      if (is_unused) closing.push_back(opened);
      return is_unused;
    });
  }

  void keep_house(const std::stop_token& stop) {
    std::mutex own;
    std::unique_lock lock(own);
    std::condition_variable_any never;
    while (!stop.stop_requested()) {
      never.wait_for(lock, stop, housekeeping_interval, [] { return false; });
      tidy();
    }
  }

  std::shared_ptr<Profile> profile(const std::string& name) {
    require_same_process();
    const std::scoped_lock lock(profiles_mutex);
    if (!profiles.contains(name)) {
      profiles.emplace(name, std::make_shared<Profile>(options.open(name), options.sandbox));
    }
    const std::shared_ptr<Profile>& opened = profiles.at(name);
    opened->used_at = options.clock->now();
    return opened;
  }

  /// Gives each a slot, or changes nothing. The slots must be settled.
  void take_slots(const Profile& from, std::span<Wanted> all, const std::string& person, bool pins,
                  TimePoint now) {
    if (from.forgotten) {
      throw Error(ErrorCode::invalid_config, "the profile has just been changed. Start again.");
    }
    std::vector<StreamId> ids;
    for (const Wanted& wanted : all) ids.push_back(wanted.id);
    const auto yielding = slots.room_for(ids, pins ? std::nullopt : std::optional(person));
    for (Wanted& wanted : all) {
      wanted.settings->validate();
      wanted.is_new = slots.find(wanted.id) == nullptr;
      if (!wanted.is_new) continue;
      wanted.stream = std::make_shared<Stream>(from.cluster, wanted.id.topic, *wanted.settings,
                                               options.clock, !options.stepped);
    }
    for (const StreamId& id : yielding) slots.drop(id);
    for (const Wanted& wanted : all) {
      if (wanted.is_new) slots.take(wanted.id, wanted.stream, person, now);
      Slots::confirm(*slots.find(wanted.id), now);
    }
  }

  void check_in(const Profile& from, std::span<Wanted> all, const std::string& viewer, bool starts,
                Call& call) {
    Settled held = settled();
    if (starts) take_slots(from, all, viewer, false, held.now);
    for (Wanted& wanted : all) {
      Slot* slot = slots.find(wanted.id);
      if (slot == nullptr) continue;
      slot->stream->set_budget(*wanted.settings);
      Slots::check_in(*slot, viewer, held.now);
      wanted.stream = slot->stream;
      wanted.serial = slot->serial;
    }
    held.lock.unlock();
    try {
      for (const Wanted& wanted : all) {
        if (!wanted.stream) continue;
        const bool must_start = starts && !wanted.stream->has_started();
        wanted.stream->await(must_start ? std::nullopt : std::optional(resume_patience), call);
        const std::exception_ptr failure = wanted.stream->failure_to_start();
        if (must_start && failure) std::rethrow_exception(failure);
      }
    } catch (...) {
      give_back(all);
      throw;
    }
  }

  void set_waiting(std::span<const Wanted> all, const std::string& viewer, bool waits) {
    const Settled held = settled();
    for (const Wanted& wanted : all) {
      Slot* slot = slots.find(wanted.id);
      if (slot == nullptr || slot->serial != wanted.serial) continue;
      if (waits) {
        slot->waiting.insert(viewer);
      } else {
        slot->waiting.extract(viewer);
      }
    }
  }

  /// Drops what a failed start had begun, unless somebody else has come to want it.
  void give_back(std::span<const Wanted> all) {
    const Settled held = settled();
    for (const Wanted& wanted : all) {
      const Slot* slot = slots.find(wanted.id);
      if (!wanted.is_new || slot == nullptr || slot->serial != wanted.serial) continue;
      const bool is_shared = slot->check_ins > 1 && !slot->stream->failure_to_start();
      if (!slot->pinned && !is_shared) slots.drop(wanted.id);
    }
  }

  Status status(const StreamId& id, sql::SandboxTable* table = nullptr) {
    Settled held = settled();
    Status found = slots.status(id);
    const Slot* slot = slots.find(id);
    const std::shared_ptr<Stream> stream = slot == nullptr ? nullptr : slot->stream;
    held.lock.unlock();
    if (stream) stream->describe(found, table);
    return found;
  }

  std::shared_ptr<const Answer> execute(Profile& on, const sql::Statement& statement,
                                        std::span<const Wanted> all,
                                        std::optional<std::int64_t> max_rows, Call& call) {
    auto answer = std::make_shared<Answer>();
    answer->at = options.clock->now();
    std::vector<sql::SandboxTable> tables;
    for (const Wanted& wanted : all) {
      answer->streams.push_back(status(wanted.id, &tables.emplace_back()));
    }
    if (std::ranges::count(answer->streams, State::cold, &Status::state) > 0) return answer;
    ++executed;
    try {
      sql::Answer found = on.sandbox.run(statement, tables, call, max_rows);
      answer->truncated = found.truncated;
      answer->rows = std::move(found.rows);
      answer->warnings = std::move(found.warnings);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::invalid_query ||
          std::ranges::none_of(answer->streams, &Status::awaits_columns)) {
        throw;
      }
      answer->rows = arrow::Table::Make(arrow::schema({}), arrow::ChunkedArrayVector{}, 0);
      answer->warnings = {fmt("The query cannot run yet: {}", error.what())};
    }
    return answer;
  }

  const HubOptions options;
  const pid_t process = getpid();
  std::atomic<std::int64_t> polled = 0;
  std::atomic<std::int64_t> executed = 0;
  Executions executions;

  std::mutex profiles_mutex;
  std::map<std::string, std::shared_ptr<Profile>> profiles;

  std::mutex mutex;
  Slots slots;

  std::jthread keeper;
};

const std::string& Answer::rendered(const std::function<std::string(const Answer&)>& render) const {
  const std::scoped_lock lock(rendering_);
  if (!rendered_) rendered_ = render(*this);
  return *rendered_;
}

Hub::Hub(HubOptions options) : parts_(std::make_unique<Parts>(std::move(options))) {}

Hub::~Hub() {
  // After a fork, the threads that closing would wait for have stayed in the parent.
  if (parts_->process != getpid()) {
    std::ignore = parts_.release();
    return;
  }
  // All at once, so that their threads end side by side.
  const std::scoped_lock lock(parts_->mutex);
  for (const StreamId& id : parts_->slots.ids()) parts_->slots.drop(id);
}

std::shared_ptr<const Answer> Hub::poll(const Request& request, Call& call) {
  ++parts_->polled;
  const std::shared_ptr<Profile> profile = parts_->profile(request.profile);
  const sql::Statement statement =
      profile->sandbox.inspect(request.sql, names_of(request.topics), call);
  Executions::Key key{.profile = request.profile,
                      .sql = request.sql,
                      .topics = statement.tables(),
                      .max_rows = request.max_rows};
  std::vector<Wanted> all;
  all.reserve(key.topics.size());
  for (const std::string& topic : key.topics) {
    all.push_back({.id = {request.profile, topic}, .settings = &request.topics.at(topic)});
  }
  parts_->check_in(*profile, all, request.viewer, request.start, call);
  for (const Wanted& wanted : all) {
    key.epochs.push_back(wanted.serial);
    key.epochs.push_back(wanted.stream ? wanted.stream->epoch() : 0);
  }
  parts_->set_waiting(all, request.viewer, true);
  try {
    auto answer = parts_->executions.share(
        key, [&] { return parts_->execute(*profile, statement, all, key.max_rows, call); }, call);
    parts_->set_waiting(all, request.viewer, false);
    return answer;
  } catch (...) {
    parts_->set_waiting(all, request.viewer, false);
    parts_->give_back(all);
    throw;
  }
}

std::shared_ptr<void> Hub::attend(const std::vector<StreamId>& ids, const std::string& viewer) {
  std::vector<Wanted> all;
  auto held = parts_->settled();
  for (const StreamId& id : ids) {
    Slot* slot = parts_->slots.find(id);
    if (slot == nullptr) continue;
    slot->waiting.insert(viewer);
    all.push_back({.id = id, .serial = slot->serial});
  }
  held.lock.unlock();
  return {nullptr, [this, all, viewer](void*) { parts_->set_waiting(all, viewer, false); }};
}

std::vector<std::string> Hub::topics_of(const Request& request, Call& call) {
  const std::shared_ptr<Profile> profile = parts_->profile(request.profile);
  return profile->sandbox.inspect(request.sql, names_of(request.topics), call).tables();
}

Status Hub::start(const StreamId& id, const TopicSettings& settings, const std::string& person,
                  Call& call) {
  Wanted wanted{.id = id, .settings = &settings};
  parts_->check_in(*parts_->profile(id.profile), {&wanted, 1}, person, true, call);
  return status(id);
}

bool Hub::confirm(const StreamId& id, const std::string& person) {
  const auto held = parts_->settled();
  Slot* slot = parts_->slots.find(id);
  if (slot == nullptr) return false;
  Slots::confirm(*slot, held.now);
  Slots::check_in(*slot, person, held.now);
  return true;
}

void Hub::pin(const StreamId& id, const TopicSettings& settings, const std::string& person) {
  const std::shared_ptr<Profile> profile = parts_->profile(id.profile);
  Wanted wanted{.id = id, .settings = &settings};
  const auto held = parts_->settled();
  parts_->take_slots(*profile, {&wanted, 1}, person, true, held.now);
  Slot& slot = *parts_->slots.find(id);
  slot.stream->set_budget(settings);
  slot.pinned = true;
  slot.started_by = person;
}

void Hub::unpin(const StreamId& id) {
  const auto held = parts_->settled();
  Slot* slot = parts_->slots.find(id);
  if (slot != nullptr && std::exchange(slot->pinned, false)) Slots::confirm(*slot, held.now);
}

bool Hub::stop(const StreamId& id) {
  const auto held = parts_->settled();
  return parts_->slots.drop(id);
}

void Hub::forget(const std::string& profile) {
  std::unique_lock lock(parts_->profiles_mutex);
  const auto former = parts_->profiles.extract(profile);
  if (former) former.mapped()->forgotten = true;
  {
    const auto held = parts_->settled();
    for (const StreamId& id : parts_->slots.ids()) {
      if (id.profile == profile) parts_->slots.drop(id);
    }
  }
  lock.unlock();  // Closing its connections may take a while.
}

Analysis Hub::analyse(const StreamId& id, const TopicSettings& settings, Call& call) {
  const Cluster cluster = parts_->profile(id.profile)->cluster;
  return watch::analyse(cluster, id.topic, settings, parts_->options.clock->now(), call);
}

std::shared_ptr<arrow::Schema> Hub::columns(const StreamId& id, const TopicSettings& settings) {
  auto held = parts_->settled();
  const Slot* slot = parts_->slots.find(id);
  const std::shared_ptr<Stream> stream = slot == nullptr ? nullptr : slot->stream;
  held.lock.unlock();
  if (stream) return stream->schema();
  const DecodeOptions options = decode_options(parts_->profile(id.profile)->cluster, settings);
  return Columns(options, settings.columns).schema();
}

Status Hub::status(const StreamId& id) { return parts_->status(id); }

std::vector<Status> Hub::streams() {
  auto held = parts_->settled();
  const std::vector<StreamId> ids = parts_->slots.ids();
  held.lock.unlock();
  std::vector<Status> all;
  for (const StreamId& id : ids) {
    if (Status found = status(id); found.state != State::cold) all.push_back(std::move(found));
  }
  return all;
}

void Hub::check_slots(const std::vector<StreamId>& ids, const std::string& person) {
  const auto held = parts_->settled();
  std::ignore = parts_->slots.room_for(ids, person);
}

Limits Hub::limits() const {
  const std::scoped_lock lock(parts_->mutex);
  return parts_->slots.limits;
}

void Hub::set_limits(const Limits& limits) {
  limits.validate();
  const auto held = parts_->settled();
  parts_->slots.limits = limits;
}

Hub::Counters Hub::counters() const {
  return {.polls = parts_->polled, .executions = parts_->executed};
}

void Hub::step(Call& call) {
  parts_->tidy();
  auto held = parts_->settled();
  std::vector<std::shared_ptr<Stream>> all;
  for (const StreamId& id : parts_->slots.ids()) all.push_back(parts_->slots.find(id)->stream);
  held.lock.unlock();
  for (const auto& stream : all) stream->turn(call);
}

}  // namespace streammill::watch

#include "broker/follower.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/backoff.h"
#include "base/base64.h"
#include "base/json.h"
#include "base/text.h"

namespace streammill {
namespace {

using Clock = std::chrono::steady_clock;
using State = Continuity::State;

constexpr int bookmark_format = 1;
constexpr std::chrono::seconds listing_interval{30};
constexpr std::chrono::seconds identity_interval{5};

}  // namespace

std::string Bookmark::text() const {
  nlohmann::ordered_json document{{"format", bookmark_format},
                                  {"topic", to_base64(topic)},
                                  {"identity", to_base64(identity)},
                                  {"positions", nlohmann::json::object()}};
  for (const auto& [id, position] : positions) {
    document["positions"][std::to_string(id)] = to_base64(position.bytes);
  }
  return to_base64(document.dump());
}

Bookmark Bookmark::parse(std::string_view text) {
  const auto damaged = [] {
    return Error(ErrorCode::invalid_argument,
                 "that is not a position which following a topic gave. Pass one unchanged, or "
                 "none to start at the end.");
  };
  const auto decoded = [&](std::string_view encoded) {
    std::string bytes;
    if (!from_base64(encoded, bytes)) throw damaged();
    return bytes;
  };
  try {
    const auto document = nlohmann::json::parse(decoded(trim(text)));
    if (integer_of<int>(document.at("format")) > bookmark_format) {
      throw Error(ErrorCode::invalid_argument,
                  "that position is from a newer streammill. Upgrade streammill.");
    }
    Bookmark bookmark{.topic = decoded(document.at("topic").get<std::string>()),
                      .identity = decoded(document.at("identity").get<std::string>())};
    for (const auto& [name, position] : document.at("positions").items()) {
      const std::optional<PartitionId> id = parse_partition(name);
      if (!id) throw damaged();
      bookmark.positions[*id] = {decoded(position.get<std::string>())};
    }
    return bookmark;
  } catch (const nlohmann::json::exception&) {
    throw damaged();
  }
}

Follower::Follower(Broker& broker, ReaderOptions options, const std::optional<Bookmark>& start,
                   Call& call, Finish finish)
    : broker_(&broker),
      options_(std::move(options)),
      bookmark_(start.value_or(Bookmark{.topic = options_.topic})),
      finish_(std::move(finish)) {
  if (bookmark_.topic != options_.topic) {
    throw Error(ErrorCode::invalid_argument,
                fmt("that position is in {}, not {}. Keep one for each topic.",
                    in_quotes(bookmark_.topic), in_quotes(options_.topic)));
  }
  options_.follow = true;
  options_.is_bounded = !std::holds_alternative<Never>(finish_);
  connect(!start, call);
}

void Follower::connect(bool from_end, Call& call) try {
  reader_.reset();
  reader_ = broker_->open_reader(options_, call);
  const std::vector<PartitionId>& ids = reader_->partitions();
  if (from_end) {
    for (const PartitionId id : ids) bookmark_.positions[id] = reader_->end_of(id);
  } else {
    check_bookmark(call);
  }
  bookmark_.identity = reader_->topic_identity();
  fix_finish();
  behind_.clear();
  waiting_ = {ids.begin(), ids.end()};
  reading_.clear();
  start_those_ready();
  next_listing_ = Clock::now() + listing_interval;
  next_identity_check_ = Clock::now() + identity_interval;
} catch (...) {
  reader_.reset();
  throw;
}

void Follower::fix_finish() {
  const auto* given = std::get_if<Bookmark>(&finish_);
  if (std::holds_alternative<Never>(finish_)) return;
  if (given != nullptr && given->may_be_in(bookmark_.identity)) return;
  Bookmark ends{.topic = options_.topic, .identity = bookmark_.identity};
  for (const PartitionId id : reader_->partitions()) ends.positions[id] = reader_->end_of(id);
  finish_ = std::move(ends);
}

std::optional<std::int64_t> Follower::behind() const {
  std::int64_t total = 0;
  for (const auto& [id, messages] : behind_) {
    if (!messages) return std::nullopt;
    total += *messages;
  }
  return total;
}

void Follower::check_bookmark(Call& call) {
  if (!bookmark_.may_be_in(reader_->topic_identity())) {
    gaps_.push_back({State::lost, fmt("{} was deleted and made again, so following it went on from "
                                      "the new topic's earliest message.",
                                      in_quotes(options_.topic))});
    bookmark_.positions.clear();
  }
  const std::vector<PartitionId>& ids = reader_->partitions();
  for (const auto& [id, position] : Positions(bookmark_.positions)) {
    const bool exists = std::ranges::binary_search(ids, id);
    if (!exists && !options_.partitions.empty()) continue;
    const Continuity found = exists ? reader_->continuity(id, position, call)
                                    : reader_->continuity_of_removed(id, position);
    if (!exists || found.state == State::lost) bookmark_.positions.erase(id);
    if (found.state == State::intact) continue;
    gaps_.push_back({found.state,
                     fmt("Messages {} missed on resuming {}[{}] at {}.",
                         found.state == State::lost ? "were" : "may have been", options_.topic, id,
                         found.detail),
                     id, found.detail});
  }
}

void Follower::start_those_ready() {
  const auto unfinished = [this](PartitionId id) {
    return waiting_.contains(id) || reading_.contains(id);
  };
  for (const PartitionId id : std::set(waiting_)) {
    if (std::ranges::any_of(reader_->parents_of(id), unfinished)) continue;
    start(id);
    waiting_.erase(id);
  }
}

void Follower::start(PartitionId id) {
  Range range{.partition = id, .to = Never{}};
  const auto from = bookmark_.positions.find(id);
  const bool resumes = from != bookmark_.positions.end();
  if (resumes) range.from = from->second;
  if (const auto* finish = std::get_if<Bookmark>(&finish_)) {
    const auto to = finish->positions.find(id);
    // Only the broker can tell that it is past its finish: a quiet shard's place sorts last.
    if (to == finish->positions.end() || (resumes && from->second == to->second)) return;
    range.to = to->second;
  }
  RangeStart found = reader_->assign(range);
  bookmark_.positions[id] = std::move(found.position);
  behind_[id] = found.expected_messages;
  reading_.insert(id);
}

std::vector<Delivery> Follower::poll_reader(Call& call) {
  if (!reader_) connect(false, call);
  if (Clock::now() >= next_identity_check_) {
    next_identity_check_ = Clock::now() + identity_interval;
    if (!bookmark_.may_be_in(present_identity(call))) connect(false, call);
  }
  if (takes_new_partitions() && Clock::now() >= next_listing_) {
    next_listing_ = Clock::now() + (reading_.empty() ? std::chrono::seconds(1) : listing_interval);
    if (broker_->partitions(options_.topic, call) != reader_->partitions()) connect(false, call);
  }
  start_those_ready();
  if (!reading_.empty()) return reader_->poll(call);
  if (!ended()) pause(Call::wait_slice, call);
  return {};
}

std::vector<Delivery> Follower::poll(Call& call) {
  std::vector<Delivery> deliveries;
  try {
    deliveries = poll_reader(call);
  } catch (const Error& error) {
    reader_.reset();
    if (error.code() != ErrorCode::offset_out_of_range) throw;
    const std::size_t known = gaps_.size();
    connect(false, call);
    if (gaps_.size() == known) throw;
  } catch (...) {
    reader_.reset();
    throw;
  }
  for (const Delivery& delivery : deliveries) {
    bookmark_.positions[delivery.partition] = delivery.next;
    behind_[delivery.partition] = delivery.done ? 0 : delivery.behind;
    if (!delivery.done) continue;
    reading_.erase(delivery.partition);
    next_listing_ = {};  // It has children.
  }
  return deliveries;
}

}  // namespace streammill

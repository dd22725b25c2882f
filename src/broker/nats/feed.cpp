#include "broker/nats/feed.h"

#include <algorithm>
#include <exception>
#include <utility>

namespace streammill::nats {
namespace {

/// After this the server deletes a consumer whose reader has died.
constexpr std::chrono::nanoseconds abandoned_after = std::chrono::seconds(30);
/// A server answers every pull sooner, unless it has lost it.
constexpr Duration longest_silence = std::chrono::seconds(5);
/// For a deletion, which cannot be interrupted, and may be what Ctrl-C is waiting for.
constexpr Duration hurried{400};
constexpr Duration unhurried{900};
constexpr int most_names = 6;

}  // namespace

Feed::~Feed() {
  const bool failing = std::uncaught_exceptions() > 0 || std::current_exception();
  close(failing ? hurried : unhurried);
}

void Feed::open(std::int64_t sequence, Call& call) {
  // A cluster may give the consumer to a server that has just died. Asking again by the same name
  // cannot help, but a new name is placed anew.
  for (int names = 1;; ++names) {
    close();
    const bool is_last = names == most_names;
    session_.set_patience(is_last ? transfer_patience : Patience{});
    try {
      create(sequence, call);
      return;
    } catch (const Error& error) {
      if (is_last || error.code() != ErrorCode::unreachable || call.expired()) throw;
      // No server was reached, so there is nothing to gain from another name.
      if (dynamic_cast<const ConnectionFailure*>(&error) != nullptr) names = most_names - 1;
    }
  }
}

void Feed::create(std::int64_t sequence, Call& call) {
  const Stream& stream = topic_->stream;
  const std::int64_t allowed = stream.info.number("config.consumer_limits.inactive_threshold");
  name_ = "streammill-" + unique_name();
  owner_ = getpid();
  Document config = consumer_config(*topic_, sequence);
  config.set("name", name_).set("ack_policy", "none").set("num_replicas", 1);
  config.set_flag("mem_storage", true);
  config.set("inactive_threshold",
             allowed > 0 ? std::min(allowed, abandoned_after.count()) : abandoned_after.count());
  std::optional<Document> info = create_consumer(session_, stream, config, call);
  if (!info) return;
  pulls_.emplace(session_.connection(call), stream, info->set("name", name_));
  delivered_ = 0;
  backlog_at_start_ = info->number("num_pending");
}

void Feed::close() noexcept { close(hurried); }

void Feed::close(Duration patience) noexcept {
  pulls_.reset();
  if (name_.empty() || owner_ != getpid()) return;
  const std::string name = std::exchange(name_, {});
  try {
    session_.set_patience({});
    Call brief({.timeout = patience});
    delete_consumer(session_, topic_->stream, name, brief);
  } catch (const std::exception&) {
    if (Connection* connection = session_.current()) connection->retire();
  }
}

Pulls::State Feed::state() const {
  return pulls_ && session_.current() != nullptr ? pulls_->state() : Pulls::State::broken;
}

void Feed::request(std::int64_t messages, std::optional<Duration> wait) {
  pulls_->request(messages, wait);
  silent_ = {};
  session_.current()->flush();
}

void Feed::receive(const std::function<void(const Pulls::Pulled&)>& take) {
  Connection& connection = *session_.current();
  const auto began = std::chrono::steady_clock::now();
  try {
    const bool heard = connection.exchange(Call::wait_slice);
    silent_ = heard ? Duration::zero() : silent_ + (std::chrono::steady_clock::now() - began);
    if (silent_ >= longest_silence) connection.retire();
    while (const std::optional<Pulls::Pulled> pulled = pulls_->next()) {
      if (pulled->stamp.consumer_sequence != ++delivered_) {
        pulls_.reset();  // One was lost on its way.
        return;
      }
      take(*pulled);
    }
  } catch (const Error& error) {
    // The connection is retired, which breaks the feed.
    if (error.code() != ErrorCode::unreachable) throw;
  }
}

}  // namespace streammill::nats

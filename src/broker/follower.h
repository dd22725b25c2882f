#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "broker/broker.h"

namespace streammill {

/// Where to go on following a topic from.
struct Bookmark {
  std::string topic;
  std::string identity;
  /// A partition that is left out is read from its earliest message.
  Positions positions;

  /// One line that can be stored. parse() throws invalid_argument for any other text.
  [[nodiscard]] std::string text() const;
  static Bookmark parse(std::string_view text);

  /// False only if both know which topic of that name they are in, and they differ.
  [[nodiscard]] bool may_be_in(const std::string& topic_identity) const {
    return identity.empty() || topic_identity.empty() || identity == topic_identity;
  }

  bool operator==(const Bookmark&) const = default;
};

/// Messages that a follower did not get, or may not have.
struct Gap {
  Continuity::State state = Continuity::State::lost;
  /// A sentence for the user.
  std::string description;
  /// Nothing if the topic was made again.
  std::optional<PartitionId> partition;
  /// As Continuity has it.
  std::string detail;
};

/// Where following stops. A bookmark leaves out the partitions that it lacks, and stands for the
/// End if the topic has been made again.
using Finish = std::variant<Never, End, Bookmark>;

/// Gives a topic's messages as they arrive, through added partitions and closed ones, each key's
/// in order. Not thread-safe.
class Follower {
 public:
  /// Without a bookmark it starts at the end. `broker` must outlive it.
  Follower(Broker& broker, ReaderOptions options, const std::optional<Bookmark>& start, Call& call,
           Finish finish = Never{});

  /// Waits a slice or so, and may give nothing. After an Error, the next call connects again and
  /// goes on from the bookmark.
  std::vector<Delivery> poll(Call& call);

  /// After everything that poll() has given.
  [[nodiscard]] const Bookmark& bookmark() const { return bookmark_; }

  /// As the broker has it now. poll() looks only now and then, so what it gave last may be from a
  /// topic that was made again.
  std::string present_identity(Call& call) {
    return reader_ ? reader_->present_identity(call) : bookmark_.identity;
  }

  /// Once connected, End has become a bookmark.
  [[nodiscard]] const Finish& finish() const { return finish_; }

  /// Of a message that the last poll() gave.
  [[nodiscard]] Position position_after(const Message& message) const {
    return reader_->position_after(message);
  }

  /// About how many messages poll() has yet to give, if the broker can tell.
  [[nodiscard]] std::optional<std::int64_t> behind() const;

  [[nodiscard]] std::string warning() const { return reader_ ? reader_->warning() : ""; }

  /// Those found since the last call. It has gone on after each.
  std::vector<Gap> take_gaps() { return std::exchange(gaps_, {}); }
  [[nodiscard]] bool has_gaps() const { return !gaps_.empty(); }

  /// It is at its finish, or the partitions that were asked for are all closed and read.
  [[nodiscard]] bool ended() const {
    return reader_ && !takes_new_partitions() && waiting_.empty() && reading_.empty();
  }

 private:
  [[nodiscard]] bool takes_new_partitions() const {
    return options_.partitions.empty() && std::holds_alternative<Never>(finish_);
  }
  void connect(bool from_end, Call& call);
  void fix_finish();
  void start(PartitionId id);
  void check_bookmark(Call& call);
  void start_those_ready();
  std::vector<Delivery> poll_reader(Call& call);

  Broker* broker_;
  ReaderOptions options_;
  Bookmark bookmark_;
  Finish finish_;
  std::map<PartitionId, std::optional<std::int64_t>> behind_;
  std::unique_ptr<Reader> reader_;
  /// For their parents to end.
  std::set<PartitionId> waiting_;
  std::set<PartitionId> reading_;
  std::vector<Gap> gaps_;
  std::chrono::steady_clock::time_point next_listing_;
  std::chrono::steady_clock::time_point next_identity_check_;
};

}  // namespace streammill

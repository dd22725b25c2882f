#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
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
};

/// Messages that a follower did not get, or may not have.
struct Gap {
  Continuity::State state = Continuity::State::lost;
  /// A sentence for the user.
  std::string description;
};

/// Gives a topic's messages as they arrive, through added partitions and closed ones, each key's
/// in order. Not thread-safe.
class Follower {
 public:
  /// Without a bookmark it starts at the end. `broker` must outlive it.
  Follower(Broker& broker, ReaderOptions options, const std::optional<Bookmark>& start, Call& call);

  /// Waits a slice or so, and may give nothing. After an Error, the next call connects again and
  /// goes on from the bookmark.
  std::vector<Delivery> poll(Call& call);

  /// After everything that poll() has given.
  [[nodiscard]] const Bookmark& bookmark() const { return bookmark_; }

  [[nodiscard]] std::string warning() const { return reader_ ? reader_->warning() : ""; }

  /// Those found since the last call. It has gone on after each.
  std::vector<Gap> take_gaps() { return std::exchange(gaps_, {}); }

  /// The partitions that were asked for are all closed and read.
  [[nodiscard]] bool ended() const {
    return reader_ && !options_.partitions.empty() && waiting_.empty() && reading_.empty();
  }

 private:
  void connect(bool from_end, Call& call);
  void check_bookmark(Call& call);
  void start_those_ready();
  std::vector<Delivery> poll_reader(Call& call);

  Broker* broker_;
  ReaderOptions options_;
  Bookmark bookmark_;
  std::unique_ptr<Reader> reader_;
  /// For their parents to end.
  std::set<PartitionId> waiting_;
  std::set<PartitionId> reading_;
  std::vector<Gap> gaps_;
  std::chrono::steady_clock::time_point next_listing_;
};

}  // namespace streammill
